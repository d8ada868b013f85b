#pragma once

#include <string>
#include <vector>

#include "ir/walk.h"

namespace onnxmill {

/// What the calls of a model's local functions leave out.
class CallSites {
 public:
  explicit CallSites(const Model& model) : calls_(calls_in(model)) {}

  const std::vector<const Node*>& of(const Function& function) { return calls_[&function]; }
  /// Whether each call of `function` gives its attribute `name` a value.
  bool is_always_given(const Function& function, const std::string& name);
  /// Whether it is an input of a function that some call omits, be it by handing on an omitted one. Takes null.
  bool may_be_omitted(const Value* value);

 private:
  Calls calls_;
};

}  // namespace onnxmill
