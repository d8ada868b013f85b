// Before: d = x - ReduceMean(x);  d / Sqrt(ReduceMean(d^2) + epsilon) * scale + bias
// After:  LayerNormalization<epsilon>(x, scale, bias)
//
// Declines below opset 17, in double, and unless both means are over the same last axes, whose sizes are static. A
// scale or bias of another shape than those axes stays outside.

#include "passes/composites/normalization.h"
#include "passes/pass.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

constexpr Op kLayerNorm = Op::LayerNormalization;
constexpr int kLayerNormSince = 17;

/// The `x` of `x - mean(x)`, with the mean over all axes from `axis` on; or null.
Value* before_centering(const Value* value, int64_t axis, Rewriter& rewriter) {
  const Node* sub = producer(value, Op::Sub);
  const Node* mean = sub ? producer(sub->input(1), Op::ReduceMean) : nullptr;
  return mean && mean->input(0) == sub->input(0) && first_averaged_axis(mean, rewriter) == axis ? sub->input(0)
                                                                                                : nullptr;
}

bool replace_layer_norm(Node& root, Rewriter& rewriter) {
  auto found = match_root_mean_square(root, rewriter);
  if (!found) return false;
  // The variance may center the input anew.
  found->input = before_centering(found->input, found->axis, rewriter);
  if (!found->input || found->input != before_centering(found->squared, found->axis, rewriter)) return false;
  return replace_with_normalization(root, kLayerNorm, *found, rewriter);
}

bool take_layer_norm_casts(Node& cast, Rewriter& rewriter) { return absorb_casts(cast, kLayerNorm, rewriter); }
bool take_layer_norm_scale(Node& mul, Rewriter& rewriter) { return absorb_scale(mul, kLayerNorm, rewriter); }

}  // namespace

PassRecord fuse_layer_norm() {
  return {
      .name = "fuse_layer_norm",
      .summary = "Replaces the formula of LayerNormalization with the operator.",
      .details =
          "Needs opset 17, and means over the last axes. Keeps epsilon. Takes in the scale and the bias, constant or "
          "not, and casts from float16 to float and back.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[N,2] x) => (float[N,2] y)
        <float two = {2}, float epsilon = {1e-6}, float[2] scale = {2, 3}, float[2] bias = {4, 5}> {
          mean = ReduceMean <axes = [-1]> (x)
          centered = Sub(x, mean)
          square = Pow(centered, two)
          variance = ReduceMean <axes = [-1]> (square)
          padded = Add(variance, epsilon)
          deviation = Sqrt(padded)
          normal = Div(centered, deviation)
          scaled = Mul(normal, scale)
          y = Add(scaled, bias)
        })",
      .create = from_patterns({
          {"layer_norm", {Op::Div, Op::Mul}, replace_layer_norm, kLayerNormSince},
          {"layer_norm_casts", {Op::Cast}, take_layer_norm_casts, kLayerNormSince},
          {"layer_norm_scale", {Op::Mul}, take_layer_norm_scale, kLayerNormSince},
          {"layer_norm_bias", {Op::Add}, absorb_bias, kLayerNormSince},
      }),
  };
}

}  // namespace onnxmill::passes
