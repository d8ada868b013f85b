#pragma once

#include "ir/node.h"

namespace onnxmill {

/// Whether equal operands are known to give equal results. Not so for random operators, for Dropout that may be
/// training, for what is not understood, and for nodes with any of these in a subgraph.
bool is_pure(const Node& node);

/// Whether a Dropout is proven to pass its input through.
bool is_inference_dropout(const Node& node);

}  // namespace onnxmill
