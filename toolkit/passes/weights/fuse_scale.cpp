// Before: Conv(x, W, B) * s,     Conv(x * s, W, B)
// After:  Conv(x, W*s, B*s),     Conv(x, W*s, B)
//
// Likewise for Div, for the other layers of layer.h, and across the nodes that absorb.h looks through.
//
// Declines a scale that is zero, infinite or NaN, varies along another axis than the channels, or enlarges the shape;
// a weight that would leave the range of its type, or is large and shared; a scale that completes a composite; and a
// scale that could overflow by itself, unless it only moves back across nodes that never shrink a number.

#include "passes/pass.h"
#include "passes/simplify/runtime_fusions.h"
#include "passes/weights/absorb.h"
#include "passes/weights/layer.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

Value* into_later_weight(Node& layer, Rewriter& rewriter) {
  const Node* node = sole_producer(layer.input(0), Op::Mul);
  if (!node) node = sole_producer(layer.input(0), Op::Div);
  const auto scaling = node ? match_channel_arithmetic(*node, rewriter) : std::nullopt;
  if (!scaling) return nullptr;
  if (reads_dequantized(layer)) return rewriter.decline(kQuantizedGroup);
  if (ends_spelled_out_gelu(*node, rewriter.target()) || ends_spelled_out_norm(*node, rewriter.target()))
    return rewriter.decline(kRuntimeFusesIt);
  if (scaling->map.may_overflow(rewriter.fact(layer.input(1)).element))
    return rewriter.decline("a small weight would hide an overflow of the scaled input");
  return emit_with_scaled_input(layer, *scaling, rewriter);
}

}  // namespace

PassRecord fuse_scale() {
  return {
      .summary = "Moves a Mul or Div by a constant into the weights before or after it.",
      .details =
          "The constant is one number, or one per channel. It goes into an earlier Conv, ConvTranspose, Gemm, MatMul "
          "or normalization, also across a bias, Reshape, Transpose, Split, Relu and MatMul, which covers the scale of "
          "attention. Otherwise it goes into the convolution or matrix product that follows. A scale of zero, infinity "
          "or NaN stays, as does one that would take a weight out of its type's range or copy a large shared weight.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}, float[2] scale = {10, 100}> {
          product = MatMul(x, w)
          y = Mul(product, scale)
        })",
      .create = from_patterns(inexact({
          {"scale_into_earlier_weight", {Op::Mul, Op::Div}, absorb_arithmetic},
          {"scales_across_split", {Op::Split}, std::bind_front(absorb_across_split, std::array{Op::Mul, Op::Div})},
          {"scale_into_later_weight", {Op::Conv, Op::ConvTranspose, Op::Gemm, Op::MatMul}, into_later_weight},
      })),
  };
}

}  // namespace onnxmill::passes
