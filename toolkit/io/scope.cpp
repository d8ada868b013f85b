#include "io/scope.h"

#include "support/error.h"

namespace onnxmill {

void Scope::define(Value& value) {
  if (!values_.emplace(value.name, &value).second) throw ModelError(R"(the name "{}" is defined twice)", value.name);
}

Value* Scope::find_local(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? nullptr : found->second;
}

Value* Scope::resolve(std::string_view name) {
  Value* value = find_local(name);
  if (!value) return outer_ ? outer_->resolve(name) : nullptr;
  if (current_ && value->producer() && !value->producer()->precedes(*current_)) unsorted_ = true;
  return value;
}

}  // namespace onnxmill
