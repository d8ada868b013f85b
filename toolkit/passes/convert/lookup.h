// Finding what the user has named.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "ir/model.h"

namespace onnxmill::passes {

/// Values by name. It is made up front, so that values can be renamed while it is in use.
class ValueLookup {
 public:
  /// `kind` is for messages: "input", "output" or "value".
  explicit ValueLookup(std::string_view kind) : kind_(kind) {}
  ValueLookup(std::string_view kind, std::span<const Port> ports);

  void add(Value* value);
  /// Null if there is none.
  Value* find(const std::string& name) const;
  /// Throws a ModelError that suggests the nearest name.
  Value& get(const std::string& name) const;

 private:
  std::string_view kind_;
  std::unordered_map<std::string, Value*> values_;
};

}  // namespace onnxmill::passes
