// Before: 0.5 * x * (1 + Tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))
// After:  com.microsoft.FastGelu(x)
//
// Declines outside float, and for the formula by Erf, which the runtime fuses as it loads the model.

#include "passes/composites/arithmetic.h"
#include "passes/composites/gelu.h"
#include "passes/pass.h"

namespace onnxmill::passes {
namespace {

Value* replace_fast_gelu(Node& root, Rewriter& rewriter) {
  const auto gelu = match_gelu(root, rewriter);
  if (!gelu) return nullptr;
  if (!gelu->uses_tanh) return rewriter.decline("FastGelu is not the formula by Erf");
  if (result_type(root, rewriter) != ElementType::Float32) return rewriter.decline("the kernel takes only float");
  if (rewriter.fact(gelu->input).rank() < 1) return rewriter.decline("the kernel takes no scalar");
  return rewriter.emit(Op::OrtFastGelu, {gelu->input});
}

}  // namespace

PassRecord fuse_fast_gelu() {
  return {
      .summary = "Replaces the formula of Gelu by tanh with ONNX Runtime's FastGelu.",
      .details = "For the `onnxruntime` target, below opset 20. The runtime finds only a few spellings by itself.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[N] x) => (float[N] y)
        <float a = {0.044715}, float b = {0.7978846}, float one = {1}, float half = {0.5}, float three = {3}> {
          cube = Pow(x, three)
          term = Mul(cube, a)
          sum = Add(x, term)
          argument = Mul(sum, b)
          curve = Tanh(argument)
          gate = Add(curve, one)
          product = Mul(x, gate)
          y = Mul(product, half)
        })",
      .create = from_patterns(inexact({{"fast_gelu", {Op::Mul, Op::Div}, replace_fast_gelu}})),
  };
}

}  // namespace onnxmill::passes
