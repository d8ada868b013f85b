#pragma once

#include <string>
#include <unordered_map>

#include "ir/model.h"

namespace onnxmill {

/// The node's name, made to fit its operator if it is that of another node: a MatMul that takes the place of
/// "/attn/Transpose_7" is "/attn/MatMul_7", and one that takes the place of "swap" is "swap/MatMul".
std::string adapted_name(const Node& node);

/// The names that a model's values and nodes are written under.
///
/// Each keeps its own, adapted, unless it has none or that would clash. Of two that clash, the one that keeps it is the
/// one in the outer graph, then the one in the interface or kept, then the older.
class Names {
 public:
  /// Takes every name as it is.
  Names() = default;
  explicit Names(const Model& model);

  const std::string& of(const Value& value) const;
  const std::string& of(const Node& node) const;

 private:
  void name_values(const Graph& root);
  void name_nodes(const Graph& graph);

  std::unordered_map<const Value*, std::string> values_;
  std::unordered_map<const Node*, std::string> nodes_;
};

}  // namespace onnxmill
