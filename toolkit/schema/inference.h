// libonnx's type inference and function bodies, one node at a time.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ir/model.h"

namespace onnxmill::schema {

/// What is known about one input of a node.
struct Operand {
  Type type;
  const Tensor* constant = nullptr;
};

/// One type per output, `Kind::Unknown` where libonnx cannot tell, lacks the operator or rejects the node. `operands`
/// has an entry per input, omitted ones too. Covers `ai.onnx.ml` as well; does not look into subgraphs.
std::vector<Type> infer_types(const Node& node, std::span<const Operand> operands);

/// The standard's definition of `node` by other operators, as the main graph of a model of its own; null if there is
/// none. The graph has one input and output for each of the definition's, in order, which may be more than the node
/// has. Attribute references are resolved. The model's opset is the newest up to `opset` for which the standard has a
/// body, or failing that the oldest. Some bodies depend on `input_types`, which has an entry per input.
std::unique_ptr<Model> function_body(const Node& node, std::span<const Type> input_types, int opset);

}  // namespace onnxmill::schema
