#include "passes/structure/subgraphs.h"

#include <algorithm>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

bool defines_kept_value(const Graph* graph) { return std::ranges::any_of(values_of(*graph), &Value::kept); }

}  // namespace

bool holds_kept_values(const Graph& graph) { return std::ranges::any_of(graphs_within(graph), defines_kept_value); }

bool holds_anything_kept(const Node& node) {
  bool found = false;
  for (const Graph* graph : node.subgraphs()) {
    found |= holds_kept_values(*graph);
    for_each_node(*graph, [&](const Node& nested) { found |= nested.kept; });
  }
  return found;
}

std::optional<double> known_number(const Value* value, Rewriter& rewriter) {
  if (const auto number = single_number(value)) return number;
  const std::optional<Dims>& contents = rewriter.fact(value).contents;
  return contents && contents->size() == 1 ? contents->front().number() : std::nullopt;
}

std::optional<std::string_view> obstacle_to_unrolling(const Node& node) {
  const Graph& body = *node.subgraph("body");
  const size_t own = node.is(Op::Loop) ? 2 : 0;  // The count and the condition.
  const size_t not_carried = own + static_cast<size_t>(schema::int_attribute(node, "num_scan_inputs"));
  const size_t inputs = std::max(node.inputs().size(), own);
  if (body.inputs().size() != inputs || body.outputs().size() != node.outputs().size() + (own / 2) ||
      not_carried == 0 || not_carried > inputs || inputs - not_carried > node.outputs().size() ||
      (inputs > own && std::ranges::contains(node.inputs().subspan(own), nullptr)))
    return kBodyMisfits;
  if (holds_anything_kept(node)) return kHoldsKept;
  const auto is_optional = [](const Port& port) { return port.declaration.type.kind == Type::Kind::Optional; };
  if (std::ranges::any_of(body.inputs(), is_optional) || std::ranges::any_of(body.outputs(), is_optional))
    return "a carried value is an optional";
  return std::nullopt;
}

std::vector<Value*> inline_turn(const Node& loop, int64_t turn, std::vector<Value*> carried, Rewriter& rewriter) {
  const Graph& body = *loop.subgraph("body");
  // Runtimes give a body its counter and its condition as lists of one if it declares them so.
  const auto given = [&](size_t input, const Tensor& scalar) {
    const auto& shape = body.inputs()[input].declaration.type.shape;
    return rewriter.pooled_constant(shape && !shape->empty() ? scalar.reshaped({1}) : scalar);
  };
  carried.insert(carried.begin(), {given(0, Tensor::scalar(turn)), given(1, Tensor::scalar(true))});
  std::vector<Value*> results = rewriter.inline_graph(body, carried);
  results.erase(results.begin());
  return results;
}

std::span<Value* const> emit_control_flow(Op op, const std::vector<Value*>& inputs, std::vector<Attribute> attributes,
                                          size_t output_count, Rewriter& rewriter) {
  Node& node = rewriter.emit_node(op, inputs, std::move(attributes), output_count);
  rewriter.set_inputs(node, inputs);
  return node.outputs();
}

}  // namespace onnxmill::passes
