#include "passes/composites/gelu.h"

#include <array>
#include <numbers>

#include "passes/composites/arithmetic.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

constexpr size_t kTerms = 4;
constexpr int kMaxFormulaDepth = 6;

/// Coefficients by power. None is negative, so nothing cancels, and every spelling treats infinity alike.
using Cubic = std::array<double, kTerms>;

std::optional<Cubic> times(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (size_t i = 0; i < kTerms; ++i) {
    for (size_t j = 0; j < kTerms; ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= kTerms) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

Cubic plus(Cubic a, const Cubic& b) {
  for (size_t i = 0; i < kTerms; ++i) a[i] += b[i];
  return a;
}

/// `value` as a polynomial in `x`.
std::optional<Cubic> cubic_in(const Value* x, const Value* value, Rewriter& rewriter, int depth = 0) {
  if (value == x) return Cubic{0, 1};
  const Node* node = value->producer();
  if (!node || is_protected(*node) || depth == kMaxFormulaDepth) return std::nullopt;
  if (!node->is(Op::Add) && !node->is(Op::Mul) && !node->is(Op::Div) && !node->is(Op::Pow)) return std::nullopt;

  if (const auto constant = with_number(*node, rewriter)) {
    const double number = constant->number;
    const auto operand = cubic_in(x, constant->operand, rewriter, depth + 1);
    if (!operand || number <= 0) return std::nullopt;
    if (node->is(Op::Add)) return plus(*operand, {number});
    if (!node->is(Op::Pow)) return times(*operand, {node->is(Op::Mul) ? number : 1 / number});
    const auto square = times(*operand, *operand);
    if (number == 3 && square) return times(*square, *operand);
    return number == 2 ? square : std::nullopt;
  }
  if (node->is(Op::Div) || node->is(Op::Pow)) return std::nullopt;
  const auto a = cubic_in(x, node->input(0), rewriter, depth + 1);
  const auto b = a ? cubic_in(x, node->input(1), rewriter, depth + 1) : std::nullopt;
  if (!b) return std::nullopt;
  return node->is(Op::Add) ? plus(*a, *b) : times(*a, *b);
}

std::optional<SpelledGelu> match_gate(Value* x, const Value* gate, ElementType type, Rewriter& rewriter) {
  const auto sum = with_number(gate, Op::Add, rewriter);
  if (!sum || sum->number != 1) return std::nullopt;
  const Node* tanh = sole_producer(sum->operand, Op::Tanh, rewriter);
  const Node* curve = tanh ? tanh : sole_producer(sum->operand, Op::Erf, rewriter);
  if (!curve) return std::nullopt;
  const auto argument = cubic_in(x, curve->input(0), rewriter);
  if (!argument) return rewriter.decline("the gate's argument is no polynomial in the other factor");

  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const double linear = tanh ? sqrt2 * inv_sqrtpi : 1 / sqrt2;
  const double cubic = tanh ? 0.044715 * linear : 0;
  const Cubic& terms = *argument;
  if (terms[0] != 0 || terms[2] != 0 || !rounds_to(terms[1], linear, type) || !rounds_to(terms[3], cubic, type, 2)) {
    return rewriter.decline("the gate's coefficients are not Gelu's");
  }
  return SpelledGelu{x, tanh != nullptr};
}

}  // namespace

std::optional<SpelledGelu> match_gelu(const Node& root, Rewriter& rewriter) {
  const auto [factors, coefficient] = product_of(root, rewriter);
  if (factors.size() != 2) return std::nullopt;
  const ElementType type = result_type(root, rewriter);
  auto found = match_gate(factors[0], factors[1], type, rewriter);
  if (!found) found = match_gate(factors[1], factors[0], type, rewriter);
  if (found && coefficient != 0.5) return rewriter.decline("the product is not halved");
  return found;
}

}  // namespace onnxmill::passes
