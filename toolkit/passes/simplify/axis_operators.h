// Operators that name the axes which they work on, and so can work on a transposed tensor just as well.
#pragma once

#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// Whether it is a Concat, Pad, Slice, Softmax or reduction that keeps the rank, whose axes are known.
bool has_movable_axes(const Node& node, Rewriter& rewriter);

/// Emits such a node for `inputs` that are transposed by `perm`. Its result is then transposed in the same way.
Value* emit_for_transposed(const Node& node, const std::vector<Value*>& inputs, const Ints& perm, Rewriter& rewriter);

}  // namespace onnxmill::passes
