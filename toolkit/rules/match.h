#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "rules/operand.h"
#include "rules/rule.h"

namespace onnxmill::rules {

/// The piece of a model that a rule's match stands for.
struct Match {
  const Rule* rule = nullptr;
  std::vector<Node*> nodes;                    ///< By step of the search.
  std::vector<std::optional<Operand>> values;  ///< By value of the match.
  /// One holds nothing if the node omits it, and it has no default.
  std::vector<std::pair<std::string_view, AttributeValue>> attributes;
  std::vector<std::pair<std::string_view, Dim>> sizes;

  Operand operator[](const Value* value) const { return values[value->id()].value_or(Operand()); }
  bool contains(const Node* node) const { return std::ranges::contains(nodes, node); }
};

/// Null if the name is not bound.
template <class T>
const T* bound_to(const std::vector<std::pair<std::string_view, T>>& bindings, std::string_view name) {
  const auto found = std::ranges::find(bindings, name, &std::pair<std::string_view, T>::first);
  return found == bindings.end() ? nullptr : &found->second;
}

}  // namespace onnxmill::rules
