#include "passes/registry.h"

#include <algorithm>
#include <vector>

namespace onnxmill {

namespace passes {
#define ONNXMILL_PASS(family, name) PassRecord name();
#include "passes/passes.def"
#undef ONNXMILL_PASS
}  // namespace passes

std::span<const RegisteredPass> all_passes() {
  static const std::vector<RegisteredPass> registered = {
#define ONNXMILL_PASS(family, name) {#family, passes::name()},
#include "passes/passes.def"
#undef ONNXMILL_PASS
  };
  return registered;
}

const PassRecord* find_pass(std::string_view name) {
  const auto all = all_passes();
  const auto found = std::ranges::find(all, name, [](const RegisteredPass& pass) { return pass.record.name; });
  return found == all.end() ? nullptr : &found->record;
}

}  // namespace onnxmill
