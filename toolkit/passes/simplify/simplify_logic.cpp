// Before:  n = Not(c)   y = Where(n, a, b)
// After:   y = Where(c, b, a)
//
// Declines to turn Not(Less) into GreaterOrEqual, and its kin, for floats: every comparison with NaN is false.

#include <array>
#include <utility>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

constexpr int kOrEqualOpset = 12;

bool swap_choices(Node& where, Rewriter& rewriter) {
  const Node* negation = producer(where.input(0), Op::Not);
  if (!negation) return false;
  rewriter.set_inputs(where, {negation->input(0), where.input(2), where.input(1)});
  return true;
}

Value* cancel_negations(Node& second, Rewriter& /*rewriter*/) {
  const Node* first = producer(second.input(0), Op::Not);
  return first ? first->input(0) : nullptr;
}

Value* invert_comparison(Node& negation, Rewriter& rewriter) {
  using enum Op;
  constexpr std::array<std::pair<Op, Op>, 4> kOpposites{
      {{Less, GreaterOrEqual}, {GreaterOrEqual, Less}, {Greater, LessOrEqual}, {LessOrEqual, Greater}}};
  for (const auto& [op, opposite] : kOpposites) {
    const Node* comparison = sole_producer(negation.input(0), op, rewriter);
    if (!comparison) continue;
    const ElementType type = rewriter.fact(comparison->input(0)).element;
    if (is_floating(type)) return rewriter.decline("every comparison with NaN is false");
    if (!Builder(rewriter).can_emit(opposite, type))
      return rewriter.decline("the target may lack the opposite for this type");
    return rewriter.emit(opposite, {comparison->input(0), comparison->input(1)});
  }
  return nullptr;
}

bool is_bool(const Value* value, Rewriter& rewriter) { return rewriter.fact(value).element == ElementType::Bool; }

/// The truth of a scalar constant that is 0 or 1.
std::optional<bool> truth_of(const Value* value) {
  const auto number = is_scalar_constant(value) ? single_number(value) : std::nullopt;
  return number == 0 || number == 1 ? std::optional(number == 1) : std::nullopt;
}

/// A mask that is cast to numbers and compared with 0 or 1 is the mask again, or its negation.
Value* compare_mask_directly(Node& equal, Rewriter& rewriter) {
  const auto operands = either_input(equal, [](const Value* value) { return truth_of(value).has_value(); });
  if (!operands) return nullptr;
  const bool is_true = *truth_of(operands->matched);
  Value* mask = operands->other;
  if (const Node* cast = producer(mask, Op::Cast); cast && !is_bool(mask, rewriter)) mask = cast->input(0);
  if (!is_bool(mask, rewriter)) return rewriter.decline("the other operand is not a mask");
  return is_true ? mask : rewriter.emit(Op::Not, {mask});
}

}  // namespace

PassRecord simplify_logic() {
  return {
      .summary = "Removes negations and comparisons that another node can absorb.",
      .details =
          "Where swaps its choices instead of reading a Not, two Nots cancel, a negated comparison of integers becomes "
          "the opposite comparison, and comparing a mask with 0 or 1 gives the mask or its negation.",
      .example = R"(g (bool[N] masked, float[N] a, float[N] b) => (float[N] y) {
        visible = Not(masked)
        y = Where(visible, a, b)
      })",
      .create = from_patterns({
          {"negated_where", {Op::Where}, swap_choices},
          {"double_negation", {Op::Not}, cancel_negations},
          {"negated_comparison", {Op::Not}, invert_comparison, kOrEqualOpset},
          {"compared_mask", {Op::Equal}, compare_mask_directly},
      }),
  };
}

}  // namespace onnxmill::passes
