// Before: x / Sqrt(ReduceMean(x^2) + epsilon) * scale
// After:  RMSNormalization<epsilon>(x, scale)
//
// Declines below opset 23, in double, and unless the mean is over the last axes, whose sizes are static. A scale of
// another shape than those axes stays outside.

#include "passes/composites/normalization.h"
#include "passes/pass.h"

namespace onnxmill::passes {
namespace {

constexpr Op kRmsNorm = Op::RMSNormalization;
constexpr int kRmsNormSince = 23;

Value* replace_rms_norm(Node& root, Rewriter& rewriter) {
  const auto found = match_root_mean_square(root, rewriter);
  if (found && found->input != found->squared) return rewriter.decline("the mean square is of another value");
  return found ? replace_with_normalization(root, kRmsNorm, *found, rewriter) : nullptr;
}

}  // namespace

PassRecord fuse_rms_norm() {
  return {
      .summary = "Replaces the formula of RMSNormalization with the operator.",
      .details =
          "Needs opset 23, and a mean over the last axes. Keeps epsilon. Takes in the scale, constant or not, and "
          "casts from float16 to float and back. Run `fuse_layer_norm` first: its formula contains this one.",
      .example = R"(<ir_version: 11, opset_import: ["" : 23]>
        g (float[N,2] x) => (float[N,2] y)
        <float two = {2}, int64[1] last = {-1}, float epsilon = {1e-6}, float[2] scale = {2, 3}> {
          square = Pow(x, two)
          mean = ReduceMean(square, last)
          padded = Add(mean, epsilon)
          root = Sqrt(padded)
          normal = Div(x, root)
          y = Mul(normal, scale)
        })",
      .create = from_patterns(inexact({
          {"rms_norm", {Op::Div, Op::Mul}, replace_rms_norm, kRmsNormSince},
          {"rms_norm_casts", {Op::Cast}, std::bind_front(absorb_casts, kRmsNorm), kRmsNormSince},
          {"rms_norm_scale", {Op::Mul}, std::bind_front(absorb_parameter, kRmsNorm), kRmsNormSince},
      })),
  };
}

}  // namespace onnxmill::passes
