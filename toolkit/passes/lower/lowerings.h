// A lowering spells one operator out by others.
#pragma once

#include "rewrite/builder.h"

namespace onnxmill::lower {

/// Writes nodes that compute what the known operator `node` does, and gives their results, one for each output. It
/// works at every opset that has the operator, and leaves `node` as it is. Throws Unsupported.
///
/// The insertion point must be just ahead of `node`, and may be elsewhere afterwards.
Values spell_out(Builder& build, const Node& node);

/// What `spell_out` chooses from. `by_definition` inlines the function body, and serves all operators without their
/// own.
using Lowering = Values(Builder& build, const Node& node);
Lowering by_definition;
#define ONNXMILL_LOWERING(name, lowering) Lowering lowering;
#include "passes/lower/lowerings.def"
#undef ONNXMILL_LOWERING

/// How many turns a Loop or a Scan is proven to run. Throws Unsupported.
int64_t turns_of(Builder& build, const Node& node);
/// `x` divided by its deviation along the last axis, or with `centres` false by its root mean square, then scaled and
/// shifted. `shift` may be null.
Value* normalized_last_axis(Builder& build, Value* x, Value* scale, Value* shift, float epsilon, bool centres);
/// The elements from `start` up to `end` along one axis.
Value* part_of(Builder& build, Value* value, int64_t axis, int64_t start, int64_t end);

/// Whether a QuantizeLinear or DequantizeLinear has one scale for the whole tensor.
bool is_per_tensor(Builder& build, const Node& node);
/// A GroupNormalization's scale or bias with an entry per group, repeated for each channel of the group.
Value* for_each_channel(Builder& build, const Node& node, Value* parameter);

}  // namespace onnxmill::lower
