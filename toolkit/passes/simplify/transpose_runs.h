// Patterns of merge_transposes for Transposes among Reshape, Squeeze, Unsqueeze and Flatten.
#pragma once

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// The result of a shorter run that does what the one that ends in `last` does.
Value* shorten_run(Node& last, Rewriter& rewriter);

/// A linear layer works on each row alone, so a Transpose that keeps the last axis may stand on either side of it.
/// These move one to the side where a run absorbs it.
Value* hoist_over_linear(Node& transpose, Rewriter& rewriter);
Value* sink_below_linear(Node& last, Rewriter& rewriter);

}  // namespace onnxmill::passes
