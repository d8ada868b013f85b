#include "passes/structure/subgraphs.h"

#include <algorithm>

#include "analysis/constants.h"
#include "ir/walk.h"

namespace onnxmill::passes {
namespace {

bool is_kept(const Value* value) { return value && value->kept; }

bool defines_kept_value(const Graph* graph) {
  const auto gives_kept = [](const Node& node) { return std::ranges::any_of(node.outputs(), is_kept); };
  return std::ranges::any_of(graph->inputs(), is_kept, &Port::value) ||
         std::ranges::any_of(graph->initializers(), is_kept) || std::ranges::any_of(*graph, gives_kept);
}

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
  const std::optional<Ints> numbers = contents ? numbers_of(*contents) : std::nullopt;
  return numbers && numbers->size() == 1 ? std::optional<double>(numbers->front()) : std::nullopt;
}

std::span<Value* const> emit_control_flow(Op op, const std::vector<Value*>& inputs, std::vector<Attribute> attributes,
                                          size_t output_count, Rewriter& rewriter) {
  Node& node = rewriter.emit_node(op, inputs, std::move(attributes), output_count);
  rewriter.set_inputs(node, inputs);
  return node.outputs();
}

}  // namespace onnxmill::passes
