// Valid spellings that some runtime trips over. `Acceptance` rejects them, and the pass `respell` writes others.
#pragma once

#include <functional>
#include <optional>

#include "analysis/fact.h"
#include "ir/model.h"

namespace onnxmill {

using FactOf = std::function<const Fact&(const Value*)>;

/// For an Add of a MatMul and a constant row with more than two axes: which input that row is.
std::optional<size_t> padded_bias_of(const Node& node);

/// For a Mul of an int64 tensor and one dynamic size: which input that size is.
std::optional<size_t> size_factor_of(const Node& node, const FactOf& fact);

/// The factors of `x * 0.5 * gate`, in which the gate is a sum with an Erf or a Tanh.
struct GeluFactors {
  Value* x;
  Value* half;
  Value* gate;
};
/// Empty unless the node ends such a product, in an order that PyTorch does not export.
std::optional<GeluFactors> unusual_gelu_at(const Node& node);

/// A HardSigmoid that spells out HardSwish's `alpha` and `beta`, but is multiplied by something else than its input.
bool resembles_hard_swish(const Node& node);

bool is_empty_constant(const Value* value);
/// Whether the name of an axis is one word, and not a formula such as "past + new".
bool is_plain_axis_name(std::string_view name);

}  // namespace onnxmill
