// Before: Conv(x, W, B) + c
// After:  Conv(x, W, B + c)
//
// Likewise for Sub, for the other layers of layer.h, and across the nodes that absorb.h looks through.
//
// Declines a constant that is not finite, varies along another axis than the channels, or enlarges the shape. A shift
// of a layer's input stays: padding would not be shifted, and subtracting a large mean late loses precision.

#include "passes/pass.h"
#include "passes/weights/absorb.h"

namespace onnxmill::passes {

PassRecord fuse_bias() {
  return {
      .summary = "Moves an Add or Sub of a constant into the bias before it.",
      .details =
          "The constant is one number, or one per channel. It goes into a Conv, ConvTranspose, Gemm or normalization, "
          "or into the Add after a MatMul, also across Reshape, Transpose and Split. The layer's weight need not be "
          "constant.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[N,1,8] x) => (float[N,2,8] y) <float[2,1,1] w = {1, 2}, float[2,1] bias = {3, 4}> {
          features = Conv(x, w)
          y = Add(features, bias)
        })",
      .create = from_patterns(inexact({
          {"shift_into_earlier_bias", {Op::Add, Op::Sub}, absorb_arithmetic},
          {"shifts_across_split", {Op::Split}, std::bind_front(absorb_across_split, std::array{Op::Add, Op::Sub})},
      })),
  };
}

}  // namespace onnxmill::passes
