// Before: d = x - ReduceMean(x);  d / Sqrt(ReduceMean(d^2) + epsilon) * scale + bias
// After:  LayerNormalization<epsilon>(x, scale, bias)
//
// Declines below opset 17, in double, and unless both means are over the same last axes, whose sizes are static. A
// scale or bias of another shape than those axes stays outside. Declines every spelling that runtimes would not fuse.

#include <algorithm>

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

/// The node that applies `op` to `value` and a parameter of that rank, if nothing else reads `value`.
const Node* affine_step(const Value* value, Op op, int64_t rank, Rewriter& rewriter) {
  const Node* node = value->only_user();
  if (!node || !node->is(op) || &node->graph() != &value->graph()) return nullptr;
  return rewriter.fact(node->input(node->input(0) == value ? 1 : 0)).rank() == rank ? node : nullptr;
}

/// Whether it is PyTorch's spelling, which a target may fuse while it loads a model: one mean, Pow, an epsilon, Div, a
/// scale and a bias, with no other reader in between.
bool is_fused_at_load(const Node& root, const RootMeanSquare& found, Rewriter& rewriter) {
  const Node* deviation = root.is(Op::Div) ? sole_producer(root.input(1), Op::Sqrt) : nullptr;
  if (!deviation || !producer(deviation->input(0), Op::Add)) return false;
  const Value* mean = found.input->producer()->input(1);
  const bool centers_once = found.input == found.squared;
  if (found.squared->producer()->input(1) != mean || mean->uses().size() != (centers_once ? 1 : 2)) return false;
  if (mean->is_graph_output()) return false;
  for (const Value* centered : {static_cast<const Value*>(found.input), found.squared}) {
    if (centered->is_graph_output() || centered->uses().size() != (centers_once ? 2 : 1)) return false;
  }
  const auto is_square = [](const Use& use) { return use.node->is(Op::Pow) && use.node->output()->only_user(); };
  if (std::ranges::none_of(found.squared->uses(), is_square)) return false;

  const Value* normalized = root.output();
  if (const Node* cast = normalized->only_user(); cast && cast->is(Op::Cast)) normalized = cast->output();
  const Node* scaling = affine_step(normalized, Op::Mul, -found.axis, rewriter);
  return scaling && affine_step(scaling->output(), Op::Add, -found.axis, rewriter);
}

Value* replace_layer_norm(Node& root, Rewriter& rewriter) {
  auto found = match_root_mean_square(root, rewriter);
  if (!found) return nullptr;
  // The variance may center the input anew.
  Value* input = before_centering(found->input, found->axis, rewriter);
  if (!input || input != before_centering(found->squared, found->axis, rewriter)) {
    return rewriter.decline("the dividend and the variance are not both of one input less its mean");
  }
  const Target& target = rewriter.target();
  if (target.has(Quirk::LayerNormCancelsOnFlatRows) &&
      !(target.has(Quirk::FusesSpelledOutNorms) && is_fused_at_load(root, *found, rewriter))) {
    return rewriter.decline("the target runs this spelling as it stands, and more precisely than the operator");
  }
  found->input = input;
  return replace_with_normalization(root, kLayerNorm, *found, rewriter);
}

}  // namespace

PassRecord fuse_layer_norm() {
  return {
      .summary = "Replaces the formula of LayerNormalization with the operator.",
      .details =
          "Needs opset 17, and a mean over the last axes. Keeps epsilon. Takes in the scale and the bias, constant or "
          "not, and casts from float16 to float and back. Only PyTorch's formula is fused, which has Pow, Div, a scale "
          "and a bias, and which ONNX Runtime fuses anyway. Other formulas stay, because that runtime's kernel can "
          "give NaN on a row whose mean is much larger than its standard deviation.",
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
      .create = from_patterns(inexact({
          {"layer_norm", {Op::Div, Op::Mul}, replace_layer_norm, kLayerNormSince},
          {"layer_norm_casts", {Op::Cast}, std::bind_front(absorb_casts, kLayerNorm), kLayerNormSince},
          {"layer_norm_scale", {Op::Mul}, std::bind_front(absorb_parameter, kLayerNorm), kLayerNormSince},
          {"layer_norm_bias", {Op::Add}, std::bind_front(absorb_parameter, kLayerNorm), kLayerNormSince},
      })),
  };
}

}  // namespace onnxmill::passes
