#pragma once

#include "rewrite/rewriter.h"

namespace onnxmill {

/// For a new node: throws Unsupported unless its opset has the operator for the types of its inputs, as far as those
/// are known. Custom operators pass.
void require_in_opset(const Node& node, Rewriter& rewriter);

}  // namespace onnxmill
