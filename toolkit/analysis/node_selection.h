#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/model.h"

namespace onnxmill {

/// The nodes that a user means by some names and operators. A name may be one from the input model: it then stands for
/// the nodes that have taken that node's place. So does the operator of a layer, as when a MatMul has become a Gemm.
class NodeSelection {
 public:
  struct Request {
    std::span<const std::string> names;
    std::span<const std::string> operators;  ///< Each `Type` or `domain::Type`.
    bool has_wildcards = false;              ///< Whether `*` and `?` in the names are.
  };

  NodeSelection(const Model& model, const Request& request);

  /// False for nodes that are newer than the selection.
  bool contains(const Node& node) const { return node.id() < selected_.size() && selected_[node.id()]; }

  /// What selects no node, and so deserves a warning.
  const std::vector<std::string>& idle_names() const { return idle_names_; }
  const std::vector<std::string>& idle_operators() const { return idle_operators_; }

 private:
  std::vector<bool> selected_;
  std::vector<std::string> idle_names_;
  std::vector<std::string> idle_operators_;
};

}  // namespace onnxmill
