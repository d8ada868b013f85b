// With a and b single numbers, between the activation of one convolution and the next convolution:
//
// Before: Conv(x * a + b, W, B)
// After:  Conv(x, W * a, B + b * sum of W)            if the Conv has no padding and is the only reader
//         Conv(depthwise Conv(x, a, b), W, B)         otherwise
//
// ONNX Runtime keeps images in a blocked layout from one Conv to the next, and leaves it for each Mul or Add of a
// number.
//
// Declines outside float, unless the channels are static, and in quantized groups.

#include <algorithm>
#include <cmath>

#include "eval/evaluate.h"
#include "passes/composites/arithmetic.h"
#include "passes/pass.h"
#include "passes/weights/weight.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// Beyond this, the shift in the bias could cancel against the products.
constexpr double kLargestAbsorbedShift = 16;
/// The runtime blocks a depthwise Conv only over whole vectors of channels.
constexpr int64_t kChannelStep = 4;
constexpr int64_t kMaxChannels = 1 << 16;

/// Whether `value` comes from a Conv, by at most `depth` elementwise operators.
bool follows_conv(const Value* value, int depth) {
  const Node* node = value ? value->producer() : nullptr;
  if (!node || node->is(Op::Conv)) return node != nullptr;
  return depth > 0 && has(*node, Trait::Elementwise) &&
         std::ranges::any_of(node->inputs(), [&](const Value* input) { return follows_conv(input, depth - 1); });
}

bool absorb_into(Node& conv, Value* x, double scale, double shift, Rewriter& rewriter) {
  const auto weight = replaceable_weight(conv.input(1));
  const Ints pads = schema::attribute<Ints>(conv, "pads").value_or(Ints());
  const bool is_padded = std::ranges::any_of(pads, std::identity()) ||
                         schema::attribute<std::string>(conv, "auto_pad").value_or("").starts_with("SAME");
  if (!weight || weight->rank() != 4 || is_padded || std::abs(shift) > kLargestAbsorbedShift || is_protected(conv) ||
      in_quantized_group(conv))
    return false;
  const auto scaled_weight = scale_weight(*weight, scale);
  const auto shifts = eval::apply(Op::ReduceSum, {*weight, Tensor::list(Ints{1, 2, 3})}, {{"keepdims", int64_t{0}}})
                          .and_then([&](const Tensor& sums) {
                            return eval::apply(Op::Mul, {sums, Tensor::scalar(static_cast<float>(shift))});
                          });
  if (!scaled_weight || !shifts) return false;
  rewriter.insert_before(conv);
  Value* bias = rewriter.constant(*shifts);
  if (conv.input(2)) bias = Builder(rewriter).add(bias, conv.input(2));
  const Values inputs{x, rewriter.constant(*scaled_weight, conv.input(1)->name), bias};
  rewriter.replace(conv.output(), rewriter.emit_like(conv, inputs).output());
  return true;
}

bool absorb_affine_map(Node& add, Rewriter& rewriter) {
  const auto convolves = [](const Use& use) { return use.node->is(Op::Conv) && use.slot == 0; };
  if (std::ranges::none_of(add.output()->uses(), convolves)) return false;
  const auto shift = with_number(add, rewriter);
  if (!shift) return false;
  const WithNumber scale = scaled(shift->operand, rewriter).value_or(WithNumber{shift->operand, 1});
  const Fact& image = rewriter.fact(scale.operand);
  if (image.rank() != 4 || image.element != ElementType::Float32) return rewriter.decline("it is no image of floats");
  if (!follows_conv(scale.operand, 2)) return rewriter.decline("it does not follow a Conv");
  if (in_quantized_group(add)) return rewriter.decline(kQuantizedGroup);
  if (Node* conv = add.output()->only_user();
      conv && &conv->graph() == &add.graph() &&
      absorb_into(*conv, scale.operand, scale.number, shift->number, rewriter)) {
    return true;
  }
  const int64_t channels = image.size(1).value_or(0);
  if (channels < 1 || channels > kMaxChannels || channels % kChannelStep != 0)
    return rewriter.decline("the runtime would not block these channels");
  const auto filled = [&](double number, const Ints& dims) {
    return rewriter.constant(
        eval::apply(Op::Expand, {Tensor::scalar(static_cast<float>(number)), Tensor::list(dims)}).value());
  };
  const Values inputs{scale.operand, filled(scale.number, {channels, 1, 1, 1}), filled(shift->number, {channels})};
  rewriter.replace(add.output(), rewriter.emit(Op::Conv, inputs, {{"group", channels}}));
  return true;
}

}  // namespace

PassRecord absorb_affine_maps() {
  return {
      .summary = "Moves a Mul and an Add of scalars between two convolutions into a convolution.",
      .details =
          "For the `onnxruntime` target, which would otherwise have to convert the data out of its blocked layout and "
          "back. They go into the weights of the next Conv if that has no padding, and otherwise become a depthwise "
          "Conv of their own.",
      .example = R"(g (float[1,1,H,W] x) => (float[1,1,H,W] y)
        <float[2,1,1,1] v = {1, 2}, float[1,2,1,1] w = {3, 4}, float a = {0.5}, float b = {2}> {
          c = Conv(x, v)
          r = Relu(c)
          m = Mul(r, a)
          s = Add(m, b)
          y = Conv(s, w)
        })",
      .create = from_patterns(inexact({{"absorb_affine_map", {Op::Add}, absorb_affine_map}})),
  };
}

}  // namespace onnxmill::passes
