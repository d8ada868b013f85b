#include "passes/options.h"

namespace onnxmill {

Options Options::defaults(const std::vector<OptionSpec>& specs) {
  Options options;
  for (const OptionSpec& spec : specs) options.values.emplace(spec.name, spec.default_value);
  return options;
}

}  // namespace onnxmill
