#include "passes/registry.h"

#include <algorithm>

namespace onnxmill {

namespace passes {
#define ONNXMILL_PASS(family, name) PassRecord name();
#include "passes/passes.def"
#undef ONNXMILL_PASS
}  // namespace passes

void PassRegistry::add(PassRecord record) {
  auto place = std::ranges::find(records_, record.name, &PassRecord::name);
  if (place == records_.end()) place = records_.emplace(place);
  *place = std::make_shared<const PassRecord>(std::move(record));
}

const PassRecord* PassRegistry::find(std::string_view name) const {
  const auto found = std::ranges::find(records_, name, &PassRecord::name);
  return found == records_.end() ? nullptr : found->get();
}

const PassRegistry& builtin_passes() {
  static const PassRegistry builtin = [] {
    PassRegistry registry;
    const auto add = [&](std::string_view family, std::string_view name, PassRecord record) {
      record.name = name;
      record.family = family;
      registry.add(std::move(record));
    };
#define ONNXMILL_PASS(family, name) add(#family, #name, passes::name());
#include "passes/passes.def"
#undef ONNXMILL_PASS
    return registry;
  }();
  return builtin;
}

}  // namespace onnxmill
