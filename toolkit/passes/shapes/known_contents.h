#pragma once

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// A pattern: replaces by a constant each used output whose elements the shape analysis has worked out.
bool fold_known_contents(Node& node, Rewriter& rewriter);

}  // namespace onnxmill::passes
