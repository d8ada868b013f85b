#include "passes/convert/lookup.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "support/error.h"
#include "support/text.h"

namespace onnxmill::passes {

ValueLookup::ValueLookup(std::string_view kind, std::span<const Port> ports) : kind_(kind) {
  for (const Port& port : ports) add(port.value);
}

void ValueLookup::add(Value* value) {
  if (value && !value->name.empty()) values_.emplace(value->name, value);
}

Value* ValueLookup::find(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? nullptr : found->second;
}

Value& ValueLookup::get(const std::string& name) const {
  if (Value* value = find(name)) return *value;
  std::vector<std::string_view> names(std::from_range, std::views::keys(values_));
  std::ranges::sort(names);
  throw ModelError("the model has no {} \"{}\"{}", kind_, name, suggestion(name, names));
}

}  // namespace onnxmill::passes
