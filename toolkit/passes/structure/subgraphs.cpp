#include "passes/structure/subgraphs.h"

#include <algorithm>
#include <unordered_set>

#include "ir/clone.h"
#include "ir/walk.h"

namespace onnxmill::passes {
namespace {

bool is_kept(const Value* value) { return value && value->kept; }

bool has_kept_operands(const Graph& graph) {
  return std::ranges::any_of(graph.inputs(), is_kept, &Port::value) ||
         std::ranges::any_of(graph.initializers(), is_kept);
}

}  // namespace

bool holds_kept_values(const Graph& graph) {
  bool found = has_kept_operands(graph);
  for_each_node(graph, [&](const Node& node) {
    found |= std::ranges::any_of(node.outputs(), is_kept);
    for (const Graph* nested : node.subgraphs()) found |= has_kept_operands(*nested);
  });
  return found;
}

bool holds_anything_kept(const Node& node) {
  bool found = false;
  for (const Graph* graph : node.subgraphs()) {
    found |= holds_kept_values(*graph);
    for_each_node(*graph, [&](const Node& nested) { found |= nested.kept; });
  }
  return found;
}

Graph& copy_of_subgraph(const Graph& graph) {
  Graph& copy = graph.model().add_subgraph(*graph.parent());
  Cloner().clone(graph, copy);
  return copy;
}

void remove_ports(Graph& copy, const std::vector<bool>& inputs, const std::vector<bool>& outputs) {
  copy.remove_outputs([&](size_t index) { return index < outputs.size() && outputs[index]; });
  for (Node* node = copy.last_node(); node;) {
    Node& current = *std::exchange(node, node->previous());
    if (!current.is_used()) copy.erase(current);
  }
  for (Value* value : copy.initializers()) {
    if (!value->is_used() && !value->is_graph_input()) copy.erase_initializer(*value);
  }
  std::unordered_set<const Value*> dropped;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) dropped.insert(copy.inputs()[i].value);
  }
  copy.remove_inputs([&](const Value& input) { return dropped.contains(&input); });
}

std::span<Value* const> emit_control_flow(Op op, const std::vector<Value*>& inputs, std::vector<Attribute> attributes,
                                          size_t output_count, Rewriter& rewriter) {
  Node& node = rewriter.emit_node(op, inputs, std::move(attributes), output_count);
  rewriter.set_inputs(node, inputs);
  return node.outputs();
}

}  // namespace onnxmill::passes
