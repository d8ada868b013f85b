#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "analysis/fact.h"
#include "ir/model.h"

namespace onnxmill {

/// Proves types, shapes and the contents of shape tensors, on demand.
///
/// It trusts the ranks and the fixed sizes of the main graph's inputs, and nothing else that a file says about shapes:
/// two axes of one name are equal only if a node needs them to be. Facts stay true while the graph is rewritten,
/// because a rewrite never changes what an existing value holds; they only get sharper.
class ShapeAnalysis {
 public:
  explicit ShapeAnalysis(const Model& model);
  ~ShapeAnalysis();

  /// Null, an omitted input, has a fact that says nothing. The reference holds until `reset`.
  const Fact& fact(const Value* value);

  /// For an output of a custom node, of which nothing can be inferred: it holds what `original` does.
  void assume_like(const Value& value, const Value& original);

  /// Notes that the node's inputs or attributes changed, so that its facts may now be sharper.
  void invalidate(const Node& node);
  bool is_stale(uint32_t node_id) const { return node_id < stale_.size() && stale_[node_id] != 0; }
  /// Whether any node has been invalidated since the last call.
  bool take_invalidated();
  /// Infers a stale node again. Gives true if a fact changed; its users are then invalidated.
  bool refresh(const Node& node);
  /// Infers everything again if rewritten nodes have told more about the sizes of the inputs.
  void apply_proven_input_sizes();
  /// Forgets everything. Needed after an edit that changes what values hold.
  void reset();

 private:
  class State;
  std::vector<uint8_t> stale_;  ///< By node.
  std::unique_ptr<State> state_;
};

}  // namespace onnxmill
