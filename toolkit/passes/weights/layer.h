// Operators whose second input is a weight per output channel, and whose third is a bias: Conv, ConvTranspose, Gemm,
// MatMul (which has no bias) and the normalizations.
#pragma once

#include "passes/weights/channel_map.h"
#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// Emits, ahead of `layer`, a copy that also applies `map` to its result, and gives that result. Gives null and changes
/// nothing if the node is no such layer, or its weight and bias cannot take the map. A MatMul takes a shift only along
/// with a scale, and then gets an Add.
Value* emit_with_mapped_output(Node& layer, const ChannelMap& map, Rewriter& rewriter);

/// The same for a copy that reads `scaling.input` and multiplies it by the scale first. Not for normalizations.
Value* emit_with_scaled_input(Node& layer, const ChannelArithmetic& scaling, Rewriter& rewriter);

/// Emits, ahead of `node`, the same operator on other inputs.
Node& emit_copy(Node& node, const std::vector<Value*>& inputs, Rewriter& rewriter);

/// Whether a BatchNormalization normalizes each channel with the statistics that it is given.
bool is_inference_batch_norm(const Node& node);

}  // namespace onnxmill::passes
