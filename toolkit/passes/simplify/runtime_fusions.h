// Before opsets 17 and 20 a model has to spell out LayerNormalization and Gelu. Runtimes find the spelling and run one
// kernel for it, which is worth more than the node that a rewrite of its last step would save.
#pragma once

#include "ir/node.h"

namespace onnxmill::passes {

inline constexpr std::string_view kRuntimeFusesIt = "a runtime fuses the formula, but only while it is whole";

/// Whether it is the Mul that scales, or the Add that shifts, a quotient by a square root, channel by channel.
bool ends_spelled_out_norm(const Node& node);

/// Whether it is the Mul that halves `x * (1 + Erf(...))`, or the same with Tanh.
bool ends_spelled_out_gelu(const Node& node);

}  // namespace onnxmill::passes
