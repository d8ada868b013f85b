// Short forms of nodes, tensors and attributes, for people to read.
#pragma once

#include <string>

#include "ir/model.h"

namespace onnxmill {

/// What a node is known by. It outlives the model.
struct NodeLabel {
  std::string op;  ///< `Type`, or `domain::Type` outside the default domain.
  std::string name;
  std::string output;  ///< The name of its first output.
  std::string graph;   ///< As `place_of` gives it.

  bool operator==(const NodeLabel&) const = default;
};

NodeLabel label_of(const Node& node);
/// `Conv "stem/conv"`, or `Conv -> "y"` for a node without a name. The graph is left out.
std::string to_string(const NodeLabel& label);

std::string qualified_type(const Node& node);
/// Null if it has none.
const Value* first_output(const Node& node);

/// Empty for the main graph; else such as `then_branch of If "check"` or `function local::Block`.
std::string place_of(const Graph& graph);

/// Such as "float[64,3,7,7]".
std::string type_text(const Tensor& tensor);
/// The type, and the elements too if there are only a few: "int64[2] {0, -1}".
std::string brief(const Tensor& tensor);
/// The value, with long lists and texts cut short.
std::string brief(const Attribute& attribute);

}  // namespace onnxmill
