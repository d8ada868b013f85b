#include "ir/walk.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace onnxmill {
namespace {

using TensorVisitor = std::function<void(const Tensor&)>;

void visit_sparse(const SparseTensor& tensor, const TensorVisitor& visit) {
  visit(tensor.values);
  visit(tensor.indices);
}

void visit_attribute(const Attribute& attribute, const TensorVisitor& visit) {
  if (const auto* tensor = attribute.get<Tensor>()) visit(*tensor);
  if (const auto* sparse = attribute.get<SparseTensor>()) visit_sparse(*sparse, visit);
  if (const auto* tensors = attribute.get<std::vector<Tensor>>()) {
    for (const Tensor& tensor : *tensors) visit(tensor);
  }
  if (const auto* tensors = attribute.get<std::vector<SparseTensor>>()) {
    for (const SparseTensor& sparse : *tensors) visit_sparse(sparse, visit);
  }
}

void walk_nodes(const Graph& graph, const auto& visit) {
  graph.model().outline().walk(graph, [](Op /*op*/, uint32_t /*id*/) { return true; }, visit);
}

// `GraphType` is Graph or const Graph.

template <class GraphType>
std::vector<GraphType*> roots_of(GraphType& main) {
  std::vector<GraphType*> roots = {&main};
  for (const Function* function : main.model().functions()) roots.push_back(function->body);
  return roots;
}

template <class GraphType>
std::vector<GraphType*> with_nested(const std::vector<GraphType*>& roots) {
  std::vector<GraphType*> graphs;
  for (GraphType* root : roots) {
    graphs.push_back(root);
    const auto wants_no_other = [](Op /*op*/, uint32_t /*id*/) { return false; };
    root->model().outline().walk(*root, wants_no_other,
                                 [&](const Node& node) { graphs.append_range(node.subgraphs()); });
  }
  return graphs;
}

}  // namespace

std::vector<Graph*> graphs_within(Graph& graph) { return with_nested<Graph>({&graph}); }
std::vector<const Graph*> graphs_within(const Graph& graph) { return with_nested<const Graph>({&graph}); }
std::vector<Graph*> all_graphs(Model& model) { return with_nested(roots_of(model.graph())); }
std::vector<const Graph*> all_graphs(const Model& model) { return with_nested(roots_of(model.graph())); }

void for_each_node(Graph& graph, const std::function<void(Node&)>& visit) { walk_nodes(graph, visit); }
void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit) { walk_nodes(graph, visit); }

void for_each_node(Model& model, const std::function<void(Node&)>& visit) {
  for (Graph* root : roots_of(model.graph())) walk_nodes(*root, visit);
}

void for_each_node(const Model& model, const std::function<void(const Node&)>& visit) {
  for (const Graph* root : roots_of(model.graph())) walk_nodes(*root, visit);
}

std::vector<Value*> values_of(const Graph& graph) {
  std::vector<Value*> values = graph.initializers();
  std::erase_if(values, std::mem_fn(&Value::is_graph_input));
  values.insert_range(values.begin(), graph.inputs() | std::views::transform(&Port::value));
  for (const Node& node : graph) std::ranges::copy_if(node.outputs(), std::back_inserter(values), std::identity());
  return values;
}

void for_each_tensor(const Model& model, const TensorVisitor& visit) {
  for (const Graph* graph : all_graphs(model)) {
    for (const Value* value : graph->initializers()) {
      if (value->initializer()) visit(*value->initializer());
      if (value->sparse_initializer()) visit_sparse(*value->sparse_initializer(), visit);
    }
    for (const Node& node : *graph) {
      for (const Attribute& attribute : node.attributes()) visit_attribute(attribute, visit);
    }
  }
  for (const Function* function : model.functions()) {
    for (const Attribute& attribute : function->attribute_defaults) visit_attribute(attribute, visit);
  }
}

std::vector<Value*> captured_values(const Node& node) {
  std::vector<Value*> captured;
  if (!node.has_subgraphs()) return captured;
  std::unordered_set<const Value*> seen;
  for (const Graph* subgraph : node.subgraphs()) {
    for_each_node(*subgraph, [&](const Node& inner) {
      for (Value* input : inner.inputs()) {
        if (input && !subgraph->encloses(input->graph()) && seen.insert(input).second) captured.push_back(input);
      }
    });
  }
  return captured;
}

Calls calls_in(const Model& model) {
  Calls calls;
  if (model.functions().empty()) return calls;
  for_each_node(model, [&](const Node& node) {
    if (const Function* callee = model.callee(node)) calls[callee].push_back(&node);
  });
  return calls;
}

size_t count_nodes(const Model& model) {
  size_t count = 0;
  for (const Graph* graph : all_graphs(model)) count += graph->node_count();
  return count;
}

std::map<std::string, size_t> count_operators(const Model& model) {
  std::map<std::string, size_t> counts;
  std::vector<size_t> standard(kOpCount);
  for_each_node(model, [&](const Node& node) {
    if (has(node, Trait::Standard)) {
      ++standard[static_cast<size_t>(node.op())];
    } else if (is_default_domain(node.domain())) {
      ++counts[std::string(node.op_type())];
    } else {
      ++counts[fmt::format("{}::{}", node.domain(), node.op_type())];
    }
  });
  for (size_t op = 0; op < kOpCount; ++op) {
    if (standard[op] > 0) counts[std::string(name_of(static_cast<Op>(op)))] += standard[op];
  }
  return counts;
}

uint64_t weight_bytes(const Model& model) {
  uint64_t bytes = 0;
  for_each_tensor(model, [&](const Tensor& tensor) { bytes += tensor.byte_size(); });
  return bytes;
}

}  // namespace onnxmill
