#pragma once

#include <vector>

#include "ir/walk.h"

namespace onnxmill::explain {

/// A node has the same position here as its copy has in a clone of the model.
inline std::vector<const Node*> in_order(const Model& model) {
  std::vector<const Node*> nodes;
  for_each_node(model, [&](const Node& node) { nodes.push_back(&node); });
  return nodes;
}

}  // namespace onnxmill::explain
