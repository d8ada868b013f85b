// Before opsets 17 and 20 a model has to spell out LayerNormalization and Gelu. A target may find the spelling and run
// one kernel for it, which is worth more than the node that a rewrite of its last step would save.
#pragma once

#include "ir/node.h"
#include "target/target.h"

namespace onnxmill::passes {

inline constexpr std::string_view kRuntimeFusesIt = "a runtime fuses the formula, but only while it is whole";

/// Both give false unless the target fuses that formula.
/// Whether it is the Mul that scales, or the Add that shifts, a quotient by a square root, channel by channel.
bool ends_spelled_out_norm(const Node& node, const Target& target);

/// Whether it is the Mul that halves `x * (1 + Erf(...))`, or the same with Tanh.
bool ends_spelled_out_gelu(const Node& node, const Target& target);

}  // namespace onnxmill::passes
