#include "ir/invariants.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/walk.h"

namespace onnxmill {
namespace {

using Finding = std::optional<std::string>;

/// `reads` holds, by value, how many inputs of live nodes read it.
Finding check_uses(const Value& value, const std::vector<size_t>& reads) {
  const auto is_true = [&](const Use& use) { return !use.node->is_erased() && use.node->input(use.slot) == &value; };
  if (value.uses().size() == reads[value.id()] && std::ranges::all_of(value.uses(), is_true)) return std::nullopt;
  return fmt::format(R"(the list of the uses of "{}" is out of date)", value.name);
}

Finding check_node(const Node& node, const std::vector<size_t>& reads) {
  if (node.next() && !node.precedes(*node.next())) return fmt::format("the {} is misnumbered", describe(node));
  if (has(node, Trait::Standard) && node.opset() == 0) {
    return fmt::format("the {} is in a domain that is not imported", describe(node));
  }
  if (node.has_references() && !node.graph().function()) {
    return fmt::format("the {} refers to a function's attribute but is in no function", describe(node));
  }
  for (const Value* input : node.inputs()) {
    if (input && !is_available_at(*input, node)) {
      return fmt::format(R"(the {} reads "{}", which its graph does not define)", describe(node), input->name);
    }
  }
  for (const Graph* subgraph : node.subgraphs()) {
    if (subgraph->owner() != &node) return fmt::format("the {} shares a subgraph with another", describe(node));
  }
  for (const Value* output : node.outputs()) {
    if (!output) continue;
    if (output->is_erased()) return fmt::format("the {} has an erased output", describe(node));
    if (auto finding = check_uses(*output, reads)) return finding;
  }
  return std::nullopt;
}

Finding check_graph(const Graph& graph, const std::vector<size_t>& reads) {
  for (const Port& port : graph.inputs()) {
    if (port_of(*port.value) != &port) return fmt::format(R"(the input "{}" is misnumbered)", port.value->name);
    if (auto finding = check_uses(*port.value, reads)) return finding;
  }
  for (const Value* value : graph.initializers()) {
    if (!graph.can_hold_initializers()) return fmt::format(R"(a function has the initializer "{}")", value->name);
    if (auto finding = check_uses(*value, reads)) return finding;
  }
  for (const Node& node : graph) {
    if (auto finding = check_node(node, reads)) return finding;
  }
  for (const Port& port : graph.outputs()) {
    if (port.value->is_erased() || &port.value->graph() != &graph) {
      return fmt::format(R"(the output "{}" is not defined in its graph)", port.value->name);
    }
    if (!port.value->is_graph_output() || graph.outputs()[port.value->output_position()].value != port.value) {
      return fmt::format(R"(the output "{}" is misnumbered)", port.value->name);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_broken_invariant(const Model& model) {
  std::vector<size_t> reads(model.value_id_limit());
  for_each_node(model, [&](const Node& node) {
    for (const Value* input : node.inputs()) {
      if (input && &input->graph().model() == &model) ++reads[input->id()];
    }
  });
  for (const Graph* graph : all_graphs(model)) {
    if (auto finding = check_graph(*graph, reads)) return finding;
  }
  return std::nullopt;
}

}  // namespace onnxmill
