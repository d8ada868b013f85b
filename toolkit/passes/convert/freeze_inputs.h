#pragma once

#include "passes/options.h"
#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// Makes constants of the model's inputs, from their values as a pipeline writes them. Throws ModelError.
void freeze_named_inputs(const TextMap& values, Rewriter& rewriter);

}  // namespace onnxmill::passes
