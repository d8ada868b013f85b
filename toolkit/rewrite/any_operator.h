// Helpers for patterns that treat several operators alike.
#pragma once

#include <string_view>
#include <vector>

#include "rewrite/match.h"

namespace onnxmill {

/// Like `sole_producer` for one operator, but gives a node of whichever it is.
inline Node* sole_producer(const Value* value) {
  return value && value->producer() ? sole_producer(value, value->producer()->op()) : nullptr;
}

/// For a new node that differs from this one in one attribute. The node must have no subgraphs.
inline std::vector<Attribute> attributes_except(const Node& node, std::string_view name) {
  std::vector<Attribute> attributes;
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.name != name) attributes.push_back(attribute);
  }
  return attributes;
}

}  // namespace onnxmill
