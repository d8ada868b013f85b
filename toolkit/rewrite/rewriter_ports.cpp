// The members of the Rewriter that edit the inputs and outputs of graphs.
#include <algorithm>
#include <unordered_set>

#include "rewrite/rewriter.h"

namespace onnxmill {
namespace {

void erase_unneeded(Graph& graph, const std::function<bool(const Value&)>& is_needed) {
  const auto gives_needed = [&](const Value* output) { return output && is_needed(*output); };
  for (Node* node = graph.last_node(); node;) {
    Node& current = *std::exchange(node, node->previous());
    if (std::ranges::none_of(current.outputs(), gives_needed)) graph.erase(current);
  }
  for (Value* value : graph.initializers()) {
    if (!is_needed(*value) && !value->is_graph_input()) graph.erase_initializer(*value);
  }
}

}  // namespace

Graph& Rewriter::new_subgraph(std::string name) {
  Graph& body = model_.add_subgraph(*graph_);
  body.name = std::move(name);
  return body;
}

Graph& Rewriter::copy_subgraph(const Graph& subgraph) {
  Graph& copy = model_.add_subgraph(*graph_);
  Cloner().clone(subgraph, copy);
  announce_copy(subgraph, copy);
  return copy;
}

Value* Rewriter::add_input(Graph& body, std::string name, Type type) {
  return body.add_input(std::move(name), {std::move(type)});
}

void Rewriter::add_output(Graph& body, Value* value, Type type) {
  Node& identity = body.insert(Op::Identity);
  identity.set_input(0, value);
  body.add_output(identity.add_output(), {std::move(type)});
}

void Rewriter::expose(Value* value, std::string name, const Tensor& otherwise) {
  const Declaration declaration{Type::tensor(otherwise.type(), otherwise.dims())};
  while (Node* owner = value->graph().owner()) {
    for (Graph* branch : owner->subgraphs()) {
      insert_at_end(*branch);
      branch->add_output(branch == &value->graph() ? value : constant(otherwise), declaration);
    }
    value = owner->add_output();
  }
  value->name = std::move(name);
  value->graph().add_output(value, declaration);
}

void Rewriter::remove_ports(Graph& body, const std::vector<bool>& inputs, const std::vector<bool>& outputs) {
  body.remove_outputs([&](size_t index) { return index < outputs.size() && outputs[index]; });
  erase_unneeded(body, &Value::is_used);
  std::unordered_set<const Value*> dropped;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) dropped.insert(body.inputs()[i].value);
  }
  body.remove_inputs([&](const Value& input) { return dropped.contains(&input); });
}

void Rewriter::set_output(Graph& graph, size_t index, Value* value) {
  Value* old = graph.outputs()[index].value;
  graph.set_output(index, value);
  release(old);
  if (graph.owner()) touch(*graph.owner());
}

void Rewriter::set_interface(std::span<const Port> inputs, std::span<const Port> outputs) {
  Graph& graph = model_.graph();
  if (!outputs.empty()) graph.remove_outputs([](size_t) { return true; });
  for (const Port& port : outputs) {
    port.value->hint.reset();
    graph.add_output(port.value, port.declaration);
  }
  const size_t first_new_id = model_.value_id_limit();
  for (const auto& [old, declaration] : inputs) {
    Value* input = graph.add_input(std::exchange(old->name, {}), declaration);
    if (old->is_graph_input() && old->initializer()) graph.set_initializer(*input, *old->initializer());
    while (!old->uses().empty()) old->uses().back().node->set_input(old->uses().back().slot, input);
    while (old->is_graph_output()) graph.set_output(old->output_position(), input);
  }
  const auto is_read = [](const Value& value) { return !value.uses().empty() || value.is_graph_output(); };
  erase_unneeded(graph, is_read);
  graph.remove_inputs([&](const Value& input) { return !is_read(input) && input.id() < first_new_id; });
  erase_unneeded(graph, is_read);  // The defaults of those inputs.
  graph.stray_hints.clear();
  forget_facts();
}

size_t Rewriter::freeze_inputs(const std::function<bool(const Value&)>& is_chosen) {
  Graph& graph = model_.graph();
  const size_t before = graph.inputs().size();
  graph.remove_inputs(
      [&](const Value& input) { return (input.initializer() || input.sparse_initializer()) && is_chosen(input); });
  if (graph.inputs().size() < before) forget_facts();
  return before - graph.inputs().size();
}

}  // namespace onnxmill
