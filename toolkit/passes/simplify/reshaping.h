// Reshape, Squeeze, Unsqueeze and Flatten all keep the order of the elements, so only the shapes tell them apart.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// Takes null. A protected node is not one.
bool is_reshaping(const Node* node);

/// Whether Squeeze and Unsqueeze take the type everywhere. For the 8-bit floats and later types, some opsets and
/// runtimes have only Reshape.
inline bool is_squeezable(ElementType type) { return type <= ElementType::BFloat16; }

/// One node that gives a tensor another shape, or none if it has that shape already.
struct ReshapePlan {
  Op op = Op::Identity;
  Ints operand;             ///< The axes, or a constant target.
  Value* target = nullptr;  ///< A target that the graph already has.
  bool allow_zero = false;

  int node_count() const { return op == Op::Identity ? 0 : 1; }
  Value* emit(Value* input, Rewriter& rewriter) const;
};

/// Plans for every size of the dynamic axes, zero included. Where no constant will do, it borrows the target of a
/// Reshape among `donors`, which must be available at the insertion point.
std::optional<ReshapePlan> plan_reshape(const Dims& from, const Dims& to, std::span<Node* const> donors,
                                        Rewriter& rewriter);

/// Plans to get the result of the reshaping node `last` from a tensor with the same elements as its input.
std::optional<ReshapePlan> plan_shortcut(const Fact& from, const Node& last, Rewriter& rewriter);

}  // namespace onnxmill::passes
