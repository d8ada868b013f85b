// A lowering spells one operator out by others.
#pragma once

#include "rewrite/builder.h"

namespace onnxmill::lower {

/// Writes nodes that compute what the standard operator `node` does, and gives their results, one for each output. It
/// works at every opset that has the operator, and leaves `node` as it is. Throws Unsupported.
///
/// The insertion point must be just ahead of `node`, and may be elsewhere afterwards.
Values spell_out(Builder& build, const Node& node);

/// What `spell_out` chooses from. `by_definition` inlines the function body, and serves all operators without their
/// own.
using Lowering = Values(Builder& build, const Node& node);
Lowering by_definition;
Lowering bernoulli, bit_cast, bitwise_not, cast_like, constant_of_shape, cum_sum, dequantize_linear, expand,
    gather_elements, grid_sample, group_normalization, is_inf, is_nan, layer_normalization, mod, quantize_linear, range,
    rms_normalization, round, sequence_map, tensor_scatter, thresholded_relu, trilu;

/// Whether a QuantizeLinear or DequantizeLinear has one scale for the whole tensor.
bool is_per_tensor(Builder& build, const Node& node);
/// A GroupNormalization's scale or bias with an entry per group, repeated for each channel of the group.
Value* for_each_channel(Builder& build, const Node& node, Value* parameter);

}  // namespace onnxmill::lower
