#pragma once

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// Merges the Transpose `last` with one on the other side of a MatMul by a matrix and its bias, if either of them moves
/// only leading axes, which that layer treats all alike. A Reshape of the other axes may stand on each side of it.
bool merge_across_dense_layer(Node& last, Rewriter& rewriter);

}  // namespace onnxmill::passes
