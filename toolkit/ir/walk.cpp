#include "ir/walk.h"

#include <fmt/format.h>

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

}  // namespace

std::vector<Graph*> graphs_within(Graph& graph) {
  std::vector<Graph*> graphs = {&graph};
  for_each_node(graph, [&](const Node& node) {
    if (node.has_subgraphs()) graphs.append_range(node.subgraphs());
  });
  return graphs;
}

std::vector<Graph*> all_graphs(const Model& model) {
  std::vector<Graph*> graphs = graphs_within(model.graph());
  for (const Function* function : model.functions()) graphs.append_range(graphs_within(*function->body));
  return graphs;
}

void for_each_node(const Graph& graph, const std::function<void(Node&)>& visit) {
  for (Node& node : graph) {
    visit(node);
    if (!node.has_subgraphs()) continue;
    for (const Graph* subgraph : node.subgraphs()) for_each_node(*subgraph, visit);
  }
}

void for_each_node(const Model& model, const std::function<void(Node&)>& visit) {
  for_each_node(model.graph(), visit);
  for (const Function* function : model.functions()) for_each_node(*function->body, visit);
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
