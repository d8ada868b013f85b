// Before: x * Sigmoid(x),   x * Sigmoid(alpha * x)
// After:  Swish(x),         Swish<alpha>(x)
//
// Declines at any opset but 24, in double, and if an inner result has another use.

#include <cmath>

#include "passes/composites/arithmetic.h"
#include "passes/pass.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

/// ONNX Runtime has no kernel for Swish, and expands its definition only at the opset that introduced it.
constexpr int kOpset = 24;

bool replace_swish(Node& mul, Rewriter& rewriter) {
  if (mul.opset() != kOpset) return false;
  for (const size_t side : {0, 1}) {
    Value* x = mul.input(side);
    const Node* gate = sole_producer(mul.input(1 - side), Op::Sigmoid);
    if (!gate || !can_fuse(Op::Swish, mul, rewriter)) continue;
    const auto argument = gate->input(0) == x ? WithNumber{x, 1} : scaled(gate->input(0), rewriter);
    if (!argument || argument->operand != x) continue;
    const auto alpha = static_cast<float>(argument->number);
    if (!std::isnormal(alpha)) continue;
    rewriter.replace(mul.output(), rewriter.emit(Op::Swish, {x}, {{"alpha", alpha}}));
    return true;
  }
  return false;
}

}  // namespace

PassRecord fuse_swish() {
  return {
      .name = "fuse_swish",
      .summary = "Replaces `x * Sigmoid(alpha * x)` with Swish.",
      .details =
          "Needs opset 24: ONNX Runtime cannot load Swish at later ones. Covers SiLU, where `alpha` is 1, and "
          "QuickGelu, where it is 1.702.",
      .example = R"(<ir_version: 12, opset_import: ["" : 24]>
        g (float[N,8] x) => (float[N,8] y) {
          gate = Sigmoid(x)
          y = Mul(x, gate)
        })",
      .create = from_patterns(inexact({{"swish", {Op::Mul}, replace_swish, kOpset}})),
  };
}

}  // namespace onnxmill::passes
