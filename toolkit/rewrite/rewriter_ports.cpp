// The members of the Rewriter that edit the inputs and outputs of graphs.
#include <unordered_set>

#include "rewrite/rewriter.h"

namespace onnxmill {

Graph& Rewriter::new_subgraph(std::string name) {
  Graph& body = model_.add_subgraph(*graph_);
  body.name = std::move(name);
  return body;
}

Graph& Rewriter::copy_subgraph(const Graph& subgraph) {
  Graph& copy = model_.add_subgraph(*graph_);
  Cloner().clone(subgraph, copy);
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

void Rewriter::remove_ports(Graph& body, const std::vector<bool>& inputs, const std::vector<bool>& outputs) {
  body.remove_outputs([&](size_t index) { return index < outputs.size() && outputs[index]; });
  for (Node* node = body.last_node(); node;) {
    Node& current = *std::exchange(node, node->previous());
    if (!current.is_used()) body.erase(current);
  }
  for (Value* value : body.initializers()) {
    if (!value->is_used() && !value->is_graph_input()) body.erase_initializer(*value);
  }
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

size_t Rewriter::freeze_inputs() {
  Graph& graph = model_.graph();
  const size_t before = graph.inputs().size();
  graph.remove_inputs(
      [](const Value& input) { return (input.initializer() || input.sparse_initializer()) && !input.kept; });
  if (graph.inputs().size() < before) forget_facts();
  return before - graph.inputs().size();
}

}  // namespace onnxmill
