// Before: x * Tanh(Softplus(x)), also with PyTorch's Where(x > 20, x, Softplus(x))
// After:  Mish(x)
//
// Declines below opset 18, in double, and if an inner result has another use.

#include "passes/composites/arithmetic.h"
#include "passes/pass.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

/// From here on, Tanh gives exactly 1 for both `x` and `Softplus(x)`.
constexpr double kSaturated = 20;

bool is_softplus_of(const Value* x, const Value* value, Rewriter& rewriter) {
  if (const Node* where = sole_producer(value, Op::Where)) {
    const auto threshold = with_number(where->input(0), Op::Greater, rewriter);
    if (!threshold || threshold->operand != x || threshold->number < kSaturated || where->input(1) != x) {
      return rewriter.decline("the Where does not pass on the input from {} upwards", kSaturated);
    }
    value = where->input(2);
  }
  const Node* softplus = sole_producer(value, Op::Softplus, rewriter);
  return (softplus && softplus->input(0) == x) || rewriter.decline("the gate is no Softplus of the other factor");
}

Value* replace_mish(Node& mul, Rewriter& rewriter) {
  const auto operands = either_input(mul, [&](const Value* value) { return sole_producer(value, Op::Tanh, rewriter); });
  if (!operands) return nullptr;
  Value* x = operands->other;
  if (!is_softplus_of(x, operands->matched->producer()->input(0), rewriter) || !can_fuse(Op::Mish, mul, rewriter))
    return nullptr;
  return rewriter.emit(Op::Mish, {x});
}

}  // namespace

PassRecord fuse_mish() {
  return {
      .summary = "Replaces `x * Tanh(Softplus(x))` with Mish.",
      .details = "Needs opset 18. Also covers the Softplus that PyTorch switches off above a threshold of 20 or more.",
      .example = R"(<ir_version: 8, opset_import: ["" : 18]>
        g (float[N,8] x) => (float[N,8] y) {
          a = Softplus(x)
          b = Tanh(a)
          y = Mul(x, b)
        })",
      .create = from_patterns(inexact({{"mish", {Op::Mul}, replace_mish, 18}})),
  };
}

}  // namespace onnxmill::passes
