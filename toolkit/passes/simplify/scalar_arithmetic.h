#pragma once

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// Exporters take sizes out of a shape as scalars, do arithmetic on them, and unsqueeze each result to put it into
/// another shape. This pattern does all arithmetic that is connected with `unsqueeze` on vectors of length 1, if that
/// saves nodes.
bool compute_on_vectors(Node& unsqueeze, Rewriter& rewriter);

}  // namespace onnxmill::passes
