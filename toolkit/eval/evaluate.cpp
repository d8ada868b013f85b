#include "eval/evaluate.h"

#include <utility>

#include "eval/frame.h"
#include "eval/kernel.h"

namespace onnxmill::eval {
namespace {

/// Turns most nodes away at little cost. It comes before any search through producers, or each link in a chain of
/// sequence operators would compute all the links before it.
const char* obstacle(const Node& node, const ConstantLookup& constants) {
  const schema::Signature* signature = schema::signature(node);
  if (!signature) return "the operator is not a standard one";
  if (signature->outputs.front().tensor_types == 0) return "it gives no tensor";
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const schema::Parameter* parameter = signature->input(i);
    const bool may_be_container =
        parameter && (parameter->allows_sequences || parameter->allows_optionals) && !node.is(Op::Identity);
    if (node.input(i) && !may_be_container && !constants(*node.input(i))) return "an operand is not constant";
  }
  return nullptr;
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
  if (const char* reason = obstacle(node, constants)) return std::unexpected(Refusal{reason});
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
