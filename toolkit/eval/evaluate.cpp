#include "eval/evaluate.h"

#include <utility>

#include "eval/frame.h"
#include "eval/kernel.h"

namespace onnxmill::eval {
namespace {

/// A node that cannot give a tensor is turned away before its operands are sought, or each link in a chain of
/// sequence operators would compute all the links before it.
bool may_give_tensor(const Node& node, const ConstantLookup& constants) {
  if (node.is(Op::Identity)) return node.input(0) && constants(*node.input(0));
  const schema::Signature* signature = schema::signature(node);
  const schema::Parameter* output = signature ? signature->output(0) : nullptr;
  return output && output->tensor_types != 0;
}

/// A function body is built for a node, so this makes one.
std::optional<Tensor> apply_as_node(Op op, const std::vector<Tensor>& inputs, std::vector<Attribute> attributes) {
  Model model;
  model.opset_imports.push_back({.version = kNewestOpset});
  Node& node = model.graph().insert(op);
  for (size_t i = 0; i < inputs.size(); ++i) node.set_input(i, model.graph().add_initializer("", inputs[i]));
  for (Attribute& attribute : attributes) node.set_attribute(std::move(attribute));
  node.add_output();
  const auto results = evaluate(node, [](const Value& value) { return std::optional(*value.initializer()); });
  return results ? results->front() : std::nullopt;
}

}  // namespace

std::expected<Results, Refusal> evaluate(const Node& node, const ConstantLookup& constants, const Limits& limits) {
  if (node.is(Op::Unknown)) return std::unexpected(Refusal{"the operator is not a standard one"});
  if (!may_give_tensor(node, constants)) return std::unexpected(Refusal{"it gives no constant tensor"});
  try {
    Budget budget(limits);
    std::optional<Data> data = Frame(constants, budget).evaluate(node);
    if (!data) return std::unexpected(Refusal{"an operand is not constant"});
    Results results(data->size());
    for (size_t i = 0; i < results.size(); ++i) {
      if ((*data)[i].is_tensor()) results[i] = std::move((*data)[i].tensor);
    }
    return results;
  } catch (const Refused& refused) {
    return std::unexpected(Refusal{refused.what()});
  }
}

std::optional<Tensor> apply(Op op, const std::vector<Tensor>& inputs, std::vector<Attribute> attributes) {
  const schema::Signature* signature = schema::signature(op, kNewestOpset);
  if (!signature) return std::nullopt;
  if (!has_kernel(op)) return apply_as_node(op, inputs, std::move(attributes));
  try {
    const Limits limits;
    Budget budget(limits);
    Data results = run({op, kNewestOpset, *signature, attributes, Data(inputs.begin(), inputs.end()), budget});
    return results.front().is_tensor() ? std::move(results.front().tensor) : std::nullopt;
  } catch (const Refused&) {
    return std::nullopt;
  }
}

}  // namespace onnxmill::eval
