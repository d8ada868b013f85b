// Before: x * Sigmoid(x),   x * Sigmoid(alpha * x)
// After:  Swish(x),         Swish<alpha>(x)
//
// Declines below opset 24, where the target lacks Swish, in double, and if an inner result has another use.

#include <cmath>

#include "passes/composites/arithmetic.h"
#include "passes/pass.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

Value* replace_swish(Node& mul, Rewriter& rewriter) {
  const auto operands =
      either_input(mul, [&](const Value* value) { return sole_producer(value, Op::Sigmoid, rewriter); });
  if (!operands) return nullptr;
  Value* x = operands->other;
  const Value* gated = operands->matched->producer()->input(0);
  const auto argument = gated == x ? WithNumber{x, 1} : scaled(gated, rewriter);
  if (!argument || argument->operand != x)
    return rewriter.decline("the gate is not of one number times the other factor");
  const auto alpha = static_cast<float>(argument->number);
  if (!std::isnormal(alpha)) return rewriter.decline("a float cannot hold the slope");
  if (!can_fuse(Op::Swish, mul, rewriter)) return nullptr;
  return rewriter.emit(Op::Swish, {x}, {{"alpha", alpha}});
}

}  // namespace

PassRecord fuse_swish() {
  return {
      .summary = "Replaces `x * Sigmoid(alpha * x)` with Swish.",
      .details =
          "Needs opset 24: ONNX Runtime cannot load Swish at later ones. Covers SiLU, where `alpha` is 1, and "
          "QuickGelu, where it is 1.702.",
      .example = R"(<ir_version: 12, opset_import: ["" : 24]>
        g (float[N,8] x) => (float[N,8] y) {
          gate = Sigmoid(x)
          y = Mul(x, gate)
        })",
      .create = from_patterns(inexact({{"swish", {Op::Mul}, replace_swish, 24}})),
  };
}

}  // namespace onnxmill::passes
