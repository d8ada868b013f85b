#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <string_view>

#include "ir/graph.h"
#include "support/hash.h"

namespace onnxmill {

/// The names that are visible while one graph is being read.
class Scope {
 public:
  Scope(Graph& graph, Scope* outer) : graph_(graph), outer_(outer) {}

  Graph& graph() const { return graph_; }

  void reserve(size_t count) { values_.reserve(count); }
  /// The value's name must not change while the scope lives. Throws ModelError if it is taken in this graph.
  void define(Value& value);
  /// Null unless this graph itself defines the name.
  Value* find_local(std::string_view name) const;
  /// Looks in the enclosing graphs too, on behalf of the node that each is at. Null if none defines the name.
  Value* resolve(std::string_view name);

  /// The node whose inputs and subgraphs are being read.
  void set_current(const Node* node) { current_ = node; }
  /// Whether a node has read a value that a later one produces.
  bool is_unsorted() const { return unsorted_; }

 private:
  Graph& graph_;
  Scope* outer_;
  const Node* current_ = nullptr;
  bool unsorted_ = false;
  boost::unordered_flat_map<std::string_view, Value*, TextHash> values_;
};

}  // namespace onnxmill
