// Before:  t = Mul(x, 2)   y = Mul(t, 3)         r = Reciprocal(b)   y = Mul(a, r)
// After:   y = Mul(x, 6)                         y = Div(a, b)
//
// Declines where the order of the steps shows in more than rounding: where the first step could overflow or underflow
// and the second come back, where one constant would swallow the other, and where the merged constant does not fit
// its type or is larger than both.

#include <algorithm>
#include <cmath>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/numbers.h"
#include "passes/pass.h"
#include "passes/simplify/runtime_fusions.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

/// Every element is inspected, which is not for weights.
constexpr uint64_t kMaxConstantBytes = uint64_t{64} << 10;

/// A node that combines `input` with a constant.
struct Step {
  Value* input;
  Value* operand;
  Tensor constant;
  bool negates_input = false;     ///< `c - x`
  bool inverts_constant = false;  ///< `x - c` and `x / c`
};

bool is_additive(const Node& node) { return node.is(Op::Add) || node.is(Op::Sub); }
bool is_multiplicative(const Node& node) { return node.is(Op::Mul) || node.is(Op::Div); }

std::optional<Step> step_of(const Node& node) {
  const auto operands = either_input(node, is_constant);
  if (!operands || is_constant(operands->other)) return std::nullopt;
  Step step{operands->other, operands->matched, *constant_of(operands->matched)};
  if (node.is(Op::Sub) || node.is(Op::Div))
    (step.input == node.input(0) ? step.inverts_constant : step.negates_input) = true;
  if (node.is(Op::Div) && (step.negates_input || !is_floating(step.constant.type()))) return std::nullopt;
  return step.constant.byte_size() <= kMaxConstantBytes ? std::optional(step) : std::nullopt;
}

/// Whether `x * a * b` is infinite, or zero, for the same x as `x * merged`.
bool scales_alike(double a, double b, double merged, ElementType type) {
  const double smallest_normal = number_format(type).value_or(NumberFormat()).smallest_normal;
  if (!std::isfinite(merged) || std::abs(merged) < smallest_normal) return false;
  if (std::abs(a) > 1) return std::abs(b) >= 1;
  return std::abs(b) <= 1 || a * a >= smallest_normal;
}

/// Whether `x + a + b` is `x + merged` but for rounding. Adding and subtracting a large number is a way to round, and
/// a tiny `b` keeps a sum off zero, which it cannot do from within `a`.
bool shifts_alike(double a, double b, double merged) {
  constexpr double kMaxCancelled = 16;  // Adding less does not overflow even a float16.
  constexpr double kMaxLoss = 0x1p-8;
  if (!std::isfinite(merged) || (a * b < 0 && std::abs(a) >= kMaxCancelled)) return false;
  return std::abs(merged - a - b) <= kMaxLoss * std::abs(b);
}

/// The step's constant, broadcast to `dims`, as the term that it adds or the factor that it multiplies by.
std::optional<std::vector<double>> effect_of(const Step& step, const Ints& dims, bool additive) {
  const auto expanded = eval::apply(Op::Expand, {step.constant, Tensor::list(dims)});
  auto numbers = expanded && expanded->dims() == dims ? to_doubles(*expanded) : std::nullopt;
  if (numbers && step.inverts_constant) {
    for (double& number : *numbers) number = additive ? -number : 1 / number;
  }
  return numbers;
}

/// It has the shape of one of the two, so it is no larger.
std::optional<Tensor> merged_constant(const Step& first, const Step& second, bool additive, Rewriter& rewriter) {
  const auto extent = [](const Step& step) { return std::pair(step.constant.count(), step.constant.rank()); };
  const Step& larger = extent(first) < extent(second) ? second : first;
  if (larger.constant.byte_size() > Tensor::kSmallBytes && !larger.operand->only_user())
    return rewriter.decline("the constant is large and shared");
  const Ints& dims = larger.constant.dims();
  const ElementType type = larger.constant.type();
  auto a = effect_of(first, dims, additive);
  const auto b = effect_of(second, dims, additive);
  if (!a || !b) return rewriter.decline("the merged constant would be larger than both");

  std::vector<double> exact(a->size());
  for (size_t i = 0; i < exact.size(); ++i) {
    if (second.negates_input) (*a)[i] = -(*a)[i];
    exact[i] = additive ? (*a)[i] + (*b)[i] : (*a)[i] * (*b)[i];
  }
  Tensor merged = tensor_of_doubles(type, dims, exact);
  const std::vector<double> stored = *to_doubles(merged);
  for (size_t i = 0; i < exact.size(); ++i) {
    bool alike =
        stored[i] == exact[i] && std::max({std::abs((*a)[i]), std::abs((*b)[i]), std::abs(exact[i])}) < kExactIntegers;
    if (is_floating(type)) {
      alike = additive ? shifts_alike((*a)[i], (*b)[i], stored[i]) : scales_alike((*a)[i], (*b)[i], stored[i], type);
    }
    if (!alike) return rewriter.decline("an overflow or a rounding between the steps could show in the result");
  }
  return merged;
}

/// A target fuses the bias of a MatMul, and the last step of a norm, only while it is a plain vector.
bool would_spoil_fusion(const Node& first, const Step& step, const Tensor& merged, const Target& target) {
  if (ends_spelled_out_gelu(first, target)) return true;
  const bool is_fused = ends_spelled_out_norm(first, target) ||
                        (first.is(Op::Add) && producer(step.input, Op::MatMul) && target.has(Quirk::FusesMatMulBias));
  return is_fused && merged.dims() != step.constant.dims();
}

Value* merge_constant_steps(Node& second, Rewriter& rewriter) {
  const auto outer = step_of(second);
  const Node* first = outer ? outer->input->producer() : nullptr;
  const bool additive = is_additive(second);
  const auto inner =
      first && (additive ? is_additive(*first) : is_multiplicative(*first)) ? step_of(*first) : std::nullopt;
  if (!inner || !sole_producer(outer->input, first->op(), rewriter)) return nullptr;
  if (reads_dequantized(*first)) return rewriter.decline(kQuantizedGroup);
  const auto merged = merged_constant(*inner, *outer, additive, rewriter);
  if (!merged) return nullptr;
  if (would_spoil_fusion(*first, *inner, *merged, rewriter.target())) return rewriter.decline(kRuntimeFusesIt);

  Value* constant = rewriter.constant(*merged, inner->operand->name);
  if (inner->negates_input != outer->negates_input) return rewriter.emit(Op::Sub, {constant, inner->input});
  return rewriter.emit(additive ? Op::Add : Op::Mul, {inner->input, constant});
}

/// The `b` of a `1 / b` that has no other reader, or null.
Value* inverted_by(const Value* value, Rewriter& rewriter) {
  if (const Node* reciprocal = sole_producer(value, Op::Reciprocal, rewriter)) return reciprocal->input(0);
  const Node* quotient = sole_producer(value, Op::Div);
  if (!quotient || !is_floating_constant(quotient->input(0)) || single_number(quotient->input(0)) != 1) return nullptr;
  const bool keeps_rank = is_scalar_constant(quotient->input(0)) ||
                          broadcasts_into(rewriter.fact(quotient->input(0)), rewriter.fact(quotient->input(1)));
  return keeps_rank ? quotient->input(1) : nullptr;
}

Value* divide_directly(Node& product, Rewriter& rewriter) {
  const auto operands = either_input(product, [&](const Value* value) { return inverted_by(value, rewriter); });
  if (!operands) return nullptr;
  Value* divisor = inverted_by(operands->matched, rewriter);
  // The reciprocal of a subnormal number overflows. In float16 those are everyday numbers, but no root is one.
  const ElementType type = rewriter.fact(divisor).element;
  if ((type == ElementType::Float16 || type == ElementType::Undefined) && !producer(divisor, Op::Sqrt))
    return rewriter.decline("the reciprocal can overflow in float16");
  const Node* difference = producer(operands->other, Op::Sub);
  if (difference && producer(difference->input(1), Op::ReduceMean) && producer(divisor, Op::Sqrt) &&
      rewriter.target().has(Quirk::LayerNormCancelsOnFlatRows)) {
    return rewriter.decline("the target would take the quotient for LayerNormalization, and compute it less precisely");
  }
  return rewriter.emit(Op::Div, {operands->other, divisor});
}

}  // namespace

PassRecord merge_arithmetic() {
  using enum Op;
  return {
      .summary = "Merges consecutive arithmetic with constants, and products with a reciprocal.",
      .details =
          "Two steps of Mul or Div by constants become one Mul, two of Add or Sub one Add or Sub, and multiplying by a "
          "reciprocal becomes Div. Two steps stay apart if the first could overflow where the merged one would not, as "
          "in `x * 1e30 * 1e-30`. They also stay if they add and subtract a large number, or if one constant would "
          "vanish in the other, as in `x + 1 + 1e-10`.",
      .example = R"(g (float[N] x) => (float[N] y) <float two = {2}, float three = {3}> {
        doubled = Mul(x, two)
        y = Mul(doubled, three)
      })",
      .create = from_patterns(inexact({
          {"constant_steps", {Add, Sub, Mul, Div}, merge_constant_steps},
          {"reciprocal_factor", {Mul}, divide_directly},
      })),
  };
}

}  // namespace onnxmill::passes
