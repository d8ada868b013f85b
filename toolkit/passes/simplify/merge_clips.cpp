// Before:  t = Relu(x)   y = Clip(t, -1, 6)
// After:   y = Clip(x, 0, 6)
//
// Declines for bounds that are not finite scalar constants, for ranges that do not overlap, and in quantized groups.

#include <algorithm>
#include <cmath>

#include "analysis/constants.h"
#include "ir/numbers.h"
#include "passes/pass.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

constexpr std::array kClamps{Op::Clip, Op::Max, Op::Min, Op::Relu};
constexpr int kBoundsAsInputsOpset = 11;

/// What Relu, Clip, or Max or Min with a constant does to `input`.
struct Clamp {
  Value* input = nullptr;
  std::optional<double> low;
  std::optional<double> high;
  /// A Clip without a bound still turns that infinity into a number, so only a Clip can stand in for it.
  bool is_clip = false;
};

std::optional<double> bound_in(const Value* value) {
  const auto number = is_scalar_constant(value) ? single_number(value) : std::nullopt;
  if (!number || !std::isfinite(*number)) return std::nullopt;
  return is_floating_constant(value) || std::abs(*number) < kExactIntegers ? number : std::nullopt;
}

std::optional<Clamp> clamp_of_clip(const Node& clip) {
  Clamp clamp{.input = clip.input(0), .is_clip = true};
  if (clip.opset() < kBoundsAsInputsOpset) {
    clamp.low = schema::float_attribute(clip, "min");
    clamp.high = schema::float_attribute(clip, "max");
    return std::isfinite(*clamp.low) && std::isfinite(*clamp.high) ? std::optional(clamp) : std::nullopt;
  }
  clamp.low = bound_in(clip.input(1));
  clamp.high = bound_in(clip.input(2));
  return (clip.input(1) && !clamp.low) || (clip.input(2) && !clamp.high) ? std::nullopt : std::optional(clamp);
}

std::optional<Clamp> clamp_of(const Node& node) {
  if (node.is(Op::Relu)) return Clamp{.input = node.input(0), .low = 0.0};
  if (node.is(Op::Clip)) return clamp_of_clip(node);
  if (!node.is(Op::Max) && !node.is(Op::Min)) return std::nullopt;
  const auto operands = either_input(node, bound_in);
  if (!operands) return std::nullopt;
  Clamp clamp{.input = operands->other};
  (node.is(Op::Max) ? clamp.low : clamp.high) = bound_in(operands->matched);
  return clamp;
}

Clamp intersect(const Clamp& first, const Clamp& second) {
  Clamp both = first;
  if (second.low) both.low = std::max(*second.low, first.low.value_or(*second.low));
  if (second.high) both.high = std::min(*second.high, first.high.value_or(*second.high));
  both.is_clip = first.is_clip || second.is_clip;
  return both;
}

Value* emit_clamp(const Clamp& clamp, ElementType type, Rewriter& rewriter) {
  const auto operand = [&](std::optional<double> bound) {
    return bound ? rewriter.constant(scalar_of(type, *bound)) : nullptr;
  };
  if (!clamp.is_clip && !clamp.low) return rewriter.emit(Op::Min, {clamp.input, operand(clamp.high)});
  if (!clamp.is_clip && !clamp.high) return rewriter.emit(Op::Max, {clamp.input, operand(clamp.low)});
  if (rewriter.opset() < kBoundsAsInputsOpset) {
    return rewriter.emit(Op::Clip, {clamp.input},
                         {{"min", static_cast<float>(*clamp.low)}, {"max", static_cast<float>(*clamp.high)}});
  }
  std::vector<Value*> inputs{clamp.input, operand(clamp.low), operand(clamp.high)};
  while (!inputs.back()) inputs.pop_back();
  return rewriter.emit(Op::Clip, inputs);
}

/// In a function body it may be only a bound that has a known type.
ElementType element_type_among(std::initializer_list<const Node*> nodes, Rewriter& rewriter) {
  for (const Node* node : nodes) {
    for (const Value* input : node->inputs()) {
      if (const ElementType type = rewriter.fact(input).element; type != ElementType::Undefined) return type;
    }
  }
  return ElementType::Undefined;
}

Value* merge_two_clips(Node& second, Rewriter& rewriter) {
  const auto outer = clamp_of(second);
  const Node* first = (outer ? outer->input : second.input(0))->producer();
  if (!first || !std::ranges::contains(kClamps, first->op()) || is_protected(*first)) return nullptr;
  const auto inner = clamp_of(*first);
  if (!outer || !inner) return rewriter.decline("a bound is not a finite scalar constant");
  if (reads_dequantized(*first)) return rewriter.decline(kQuantizedGroup);
  const Clamp both = intersect(*inner, *outer);
  if (both.low && both.high && *both.low > *both.high) return rewriter.decline("the ranges do not overlap");
  if (both.low == inner->low && both.high == inner->high &&
      (both.is_clip == inner->is_clip || (both.low && both.high))) {
    return first->output();
  }
  const ElementType type = element_type_among({first, &second}, rewriter);
  if (!sole_producer(outer->input, first->op(), rewriter) || type == ElementType::Undefined) return nullptr;
  // Attributes hold the bounds of a float, and of a Clip that had them as attributes.
  const bool holds_bounds = rewriter.opset() >= kBoundsAsInputsOpset || (first->is(Op::Clip) && second.is(Op::Clip));
  const bool has_clip =
      both.is_clip || (!rewriter.target().has(Quirk::ClipLacksTypes) && Builder(rewriter).can_emit(Op::Clip, type));
  if (type != ElementType::Float32 && !(holds_bounds && has_clip))
    return rewriter.decline("the target may lack Clip for this type");
  return emit_clamp(both, type, rewriter);
}

}  // namespace

PassRecord merge_clips() {
  return {
      .summary = "Merges consecutive Relu, Clip, and Max or Min with a constant into one node.",
      .details =
          "The result clamps to the range that both have in common. Bounds must be finite scalar constants, and "
          "ranges that do not overlap are left alone.",
      .example = R"(g (float[N] x) => (float[N] y) <float six = {6}> {
        rectified = Relu(x)
        y = Min(rectified, six)
      })",
      .create = from_patterns({{"clamp_pair", {kClamps.begin(), kClamps.end()}, merge_two_clips}}),
  };
}

}  // namespace onnxmill::passes
