// With s = scale / sqrt(variance + epsilon):
//
// Before: BatchNormalization(Conv(x, W, B)),       BatchNormalization(x * a + b)
// After:  Conv(x, W*s, (B - mean) * s + bias),     BatchNormalization(x) with another scale and mean
//
// Likewise for the other layers of layer.h, and across the nodes that absorb.h looks through.
//
// Declines in training mode, where an `s` is zero, infinite or NaN, and where a weight would leave the range of its
// type or is large and shared.

#include <cmath>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "passes/simplify/runtime_fusions.h"
#include "passes/weights/absorb.h"
#include "passes/weights/layer.h"
#include "passes/weights/weight.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

struct Parameters {
  int64_t axis;
  std::vector<double> scale, bias, mean, variance;
};

std::optional<Parameters> constant_parameters(const Node& norm, Rewriter& rewriter) {
  const int64_t rank = rank_of(norm.input(0), rewriter).value_or(0);
  if (!is_inference_batch_norm(norm)) return rewriter.decline("it is in training mode");
  if (rank < 2) return rewriter.decline("the rank is unknown");
  Parameters parameters{.axis = 1 - rank};
  size_t index = 1;
  for (auto* numbers : {&parameters.scale, &parameters.bias, &parameters.mean, &parameters.variance}) {
    auto constant = as_shift(norm.input(index++));
    if (!constant) return rewriter.decline("its parameters are not finite constants");
    *numbers = std::move(constant->shift);
    if (numbers->size() != parameters.scale.size()) return std::nullopt;
  }
  return parameters;
}

Value* into_earlier_weight(Node& norm, Rewriter& rewriter) {
  if (!norm.input(0)->only_user()) return rewriter.decline("its input has other readers");
  const auto parameters = constant_parameters(norm, rewriter);
  if (!parameters) return nullptr;
  const double epsilon = schema::float_attribute(norm, "epsilon");
  ChannelMap map{parameters->axis, parameters->scale, parameters->bias};
  for (int64_t channel = 0; channel < map.size(); ++channel) {
    map.scale[channel] /= std::sqrt(parameters->variance[channel] + epsilon);
    map.shift[channel] -= parameters->mean[channel] * map.scale[channel];
  }
  if (!map.is_sound()) return rewriter.decline("the scale of a channel is zero, infinite or NaN");
  return absorb_into_producer(norm, {norm.input(0), std::move(map)}, rewriter);
}

bool take_earlier_arithmetic(Node& norm, Rewriter& rewriter) {
  const Node* node = norm.input(0)->producer();
  if (!node || !sole_producer(norm.input(0), node->op())) return false;
  const auto before = match_channel_arithmetic(*node, rewriter);
  auto parameters = before && keeps_shape(*before, rewriter) ? constant_parameters(norm, rewriter) : std::nullopt;
  if (!parameters) return false;
  if (!before->map.fits(parameters->axis, std::ssize(parameters->mean))) return rewriter.decline(kOtherAxis);
  // A mean that is moved by a shift is rounded anew, and in 16 bits that can be a fair share of the deviation.
  const ElementType mean_type = rewriter.fact(norm.input(3)).element;
  if (bit_width(mean_type) < 32) return rewriter.decline("the mean would be rounded to 16 bits again");
  if (ends_spelled_out_gelu(*node, rewriter.target()) || ends_spelled_out_norm(*node, rewriter.target()))
    return rewriter.decline(kRuntimeFusesIt);

  std::vector<double>& mean = parameters->mean;
  for (int64_t channel = 0; channel < std::ssize(mean); ++channel) {
    mean[channel] = (mean[channel] - before->map.shift_at(channel)) / before->map.scale_at(channel);
  }
  const auto new_mean = channel_tensor(mean_type, mean);
  const auto scale = constant_of(norm.input(1));
  const auto new_scale = scale ? scale_weight(*scale, {.per_group = scale->count()}, before->map.scale) : std::nullopt;
  if (!new_mean || !new_scale) return rewriter.decline(kOutOfRange);
  rewriter.set_inputs(norm, {before->input, rewriter.constant(*new_scale, norm.input(1)->name), norm.input(2),
                             rewriter.constant(*new_mean, norm.input(3)->name), norm.input(4)});
  return true;
}

}  // namespace

PassRecord fuse_batch_norm() {
  return {
      .summary = "Moves BatchNormalization into the weights and bias before it.",
      .details =
          "It goes into a Conv, ConvTranspose, Gemm, MatMul or another normalization, also across a bias, Reshape and "
          "Transpose. A Mul or Add of a constant before the BatchNormalization is merged into it first. The node stays "
          "if it is in training mode, if a channel's scale is zero, infinite or NaN, or if the weight would leave its "
          "type's range or is large and shared.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[N,1,8] x) => (float[N,2,8] y)
        <float[2,1,1] w = {1, 2}, float[2] scale = {4, 6}, float[2] bias = {1, 1}, float[2] mean = {1, 2},
         float[2] variance = {3, 3}> {
          features = Conv(x, w)
          y = BatchNormalization <epsilon = 1.0> (features, scale, bias, mean, variance)
        })",
      .create = from_patterns(inexact({
          {"arithmetic_into_batch_norm", {Op::BatchNormalization}, take_earlier_arithmetic},
          {"batch_norm_into_earlier_weight", {Op::BatchNormalization}, into_earlier_weight},
      })),
  };
}

}  // namespace onnxmill::passes
