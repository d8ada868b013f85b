#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <functional>
#include <memory>
#include <optional>

#include "ir/model.h"

namespace onnxmill {

/// Copies nodes, within a model or from one to another. Tensors are shared.
class Cloner {
 public:
  /// Gives a reference attribute its value, or nothing to leave the attribute out.
  using ResolveReference = std::function<std::optional<Attribute>(const Attribute& reference)>;

  /// Without `resolve`, references stay references.
  explicit Cloner(ResolveReference resolve = {}) : resolve_(std::move(resolve)) {}

  /// Copies will read `copy`, which may be null for an omitted input, where the originals read `original`.
  void map(const Value* original, Value* copy) { copies_[original] = copy; }
  /// A value that was neither copied nor mapped stands for itself.
  Value* mapped(Value* original) const;

  /// Copies a node with its subgraphs ahead of `before`, or to the end of `into` if that is null.
  Node& clone(const Node& node, Graph& into, Node* before = nullptr);
  /// Copies a value that has a dense or sparse initializer and is not an input.
  Value* clone_initializer(const Value& value, Graph& into);
  /// Fills the empty graph `into` with a copy of all of `graph`.
  void clone(const Graph& graph, Graph& into);
  /// Copies an attribute for use in `into`.
  Attribute clone(const Attribute& attribute, const Graph& into);

 private:
  ResolveReference resolve_;
  boost::unordered_flat_map<const Value*, Value*> copies_;
};

/// A fork of the model that shares its weights. Several threads may fork one model at once.
std::unique_ptr<Model> clone(const Model& model);

}  // namespace onnxmill
