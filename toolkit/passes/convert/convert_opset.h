#pragma once

#include "passes/pass.h"

namespace onnxmill::passes {

/// Converts the context's model, as the pass `convert_opset` does. Throws ModelError.
void convert_to_opset(int opset, PassContext& context);

}  // namespace onnxmill::passes
