#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/model.h"

namespace onnxmill {

/// `graph` and the graphs nested in it, outer ones first.
std::vector<Graph*> graphs_within(Graph& graph);
std::vector<const Graph*> graphs_within(const Graph& graph);
/// The main graph, the function bodies, and all that is nested in them, outer ones first.
std::vector<Graph*> all_graphs(Model& model);
std::vector<const Graph*> all_graphs(const Model& model);

/// Visits the nodes in order, each node ahead of those in its subgraphs. `visit` may erase the node that it is given.
void for_each_node(Graph& graph, const std::function<void(Node&)>& visit);
void for_each_node(Model& model, const std::function<void(Node&)>& visit);
void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit);
void for_each_node(const Model& model, const std::function<void(const Node&)>& visit);

/// What the graph itself defines, each once: its inputs, its initializers, and then the outputs of its nodes.
std::vector<Value*> values_of(const Graph& graph);

/// Visits initializers and the tensors in attributes, everywhere.
void for_each_tensor(const Model& model, const std::function<void(const Tensor&)>& visit);

/// The values that `node`'s subgraphs read from outside the node, each once.
std::vector<Value*> captured_values(const Node& node);

/// The calls of each local function, in the order of a walk.
using Calls = std::unordered_map<const Function*, std::vector<const Node*>>;
Calls calls_in(const Model& model);

/// Subgraphs and function bodies included.
size_t count_nodes(const Model& model);
/// By operator type, which outside the default domain is "domain::type".
std::map<std::string, size_t> count_operators(const Model& model);
/// The bytes of all tensors.
uint64_t weight_bytes(const Model& model);

}  // namespace onnxmill
