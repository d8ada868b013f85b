// Before: Conv(x of [N, C, L]), or Conv(x of [N, C, L, 1]) with a kernel one column wide
// After:  Conv(x as [N, C, 1, L]), with the result put back into its shape
//
// ONNX Runtime's direct kernels take only images, and work on several columns at a time. Elementwise operators behind
// such a Conv move ahead of its Squeeze, so that the runtime can still fuse them, and keep its layout up to the next.
//
// Declines for a weight that is not constant, outside float, and for one-dimensional layers on which the runtime's
// matrix product is as fast: those with a kernel of 1, with many channels, or with very few outputs.

#include <algorithm>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "passes/weights/weight.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

constexpr int64_t kRowAxis = 2;
constexpr int64_t kFewestOutputs = 16;
constexpr int64_t kMaxChannelPairs = int64_t{160} * 160;

/// The image of one row that `value` is squeezed from, or null.
Value* row_behind(const Value* value, Rewriter& rewriter) {
  const Node* squeeze = producer(value, Op::Squeeze);
  const bool drops_row = squeeze && &squeeze->graph() == &value->graph() &&
                         rewriter.fact(squeeze->input(0)).rank() == 4 &&
                         ints_operand(*squeeze, "axes") == Ints{kRowAxis};
  return drops_row ? squeeze->input(0) : nullptr;
}

Value* as_row(Builder& build, Value* sequence) {
  Value* row = row_behind(sequence, build.rewriter());
  return row ? row : build.unsqueeze(sequence, {kRowAxis});
}

bool is_faster_as_row(const Ints& weight, int64_t groups) {
  const bool is_depthwise = groups == weight[0] && weight[1] == 1;
  return weight[2] > 1 && weight[0] >= kFewestOutputs &&
         (is_depthwise || (groups == 1 && weight[1] <= kMaxChannelPairs / weight[0]));
}

Value* turn_into_row(Node& conv, Rewriter& rewriter) {
  const auto weight = replaceable_weight(conv.input(1));
  if (!weight || weight->type() != ElementType::Float32) return nullptr;
  const Ints& dims = weight->dims();
  const bool is_column = dims.size() == 4 && dims[2] > 1 && dims[3] == 1 &&
                         rewriter.fact(conv.input(0)).dim(3) == Dim(1) && rewriter.fact(conv.input(0)).dim(2) != Dim(1);
  if (dims.size() != 3 && !is_column) return nullptr;
  if (in_quantized_group(conv)) return rewriter.decline(kQuantizedGroup);
  if (!is_column && !is_faster_as_row(dims, schema::int_attribute(conv, "group")))
    return rewriter.decline("a matrix product is as fast for this layer");
  const size_t axes = dims.size() - 2;
  const auto list = [&](std::string_view name, size_t count, int64_t fallback) {
    return schema::attribute<Ints>(conv, name).value_or(Ints(count, fallback));
  };
  const Ints pads = list("pads", 2 * axes, 0);
  const Ints strides = list("strides", axes, 1);
  const Ints dilations = list("dilations", axes, 1);
  if (pads.size() != 2 * axes || strides.size() != axes || dilations.size() != axes) return nullptr;
  if (is_column && (pads[1] != 0 || pads[3] != 0)) return rewriter.decline("the column is padded to a wider image");

  Builder build(rewriter);
  Value* sequence = is_column ? build.squeeze(conv.input(0), {3}) : conv.input(0);
  std::vector inputs(std::from_range, conv.inputs());
  inputs[0] = as_row(build, sequence);
  inputs[1] = rewriter.constant(weight->reshaped({dims[0], dims[1], 1, dims[2]}), conv.input(1)->name);
  Attributes turned{
      {"kernel_shape", Ints{1, dims[2]}}, {"strides", Ints{1, strides[0]}}, {"dilations", Ints{1, dilations[0]}}};
  if (conv.attribute("pads")) turned.emplace_back("pads", Ints{0, pads[0], 0, pads[axes]});
  Value* result = build.squeeze(rewriter.emit_like(conv, inputs, std::move(turned)).output(), {kRowAxis});
  return is_column ? build.unsqueeze(result, {3}) : result;
}

Value* stay_in_row(Node& node, Rewriter& rewriter) {
  if (node.outputs().size() != 1 || rewriter.fact(node.output()).element != ElementType::Float32) return nullptr;
  const auto is_row = [&](const Value* input) { return row_behind(input, rewriter) != nullptr; };
  const auto is_number = [&](const Value* input) {
    return !input || (single_number(input) && rewriter.fact(input).rank() <= 3);
  };
  // The runtime adds a residual within the Conv.
  const auto can_follow = [&](const Value* input) {
    return is_row(input) || is_number(input) ||
           (node.is(Op::Add) && same_shape(rewriter.fact(input), rewriter.fact(node.output())));
  };
  if (std::ranges::none_of(node.inputs(), is_row) || !std::ranges::all_of(node.inputs(), can_follow)) return nullptr;
  if (in_quantized_group(node)) return rewriter.decline(kQuantizedGroup);

  Builder build(rewriter);
  Values inputs;
  for (Value* input : node.inputs()) inputs.push_back(is_number(input) ? input : as_row(build, input));
  return build.squeeze(rewriter.emit_like(node, inputs).output(), {kRowAxis});
}

}  // namespace

PassRecord convolve_along_rows() {
  return {
      .summary =
          "Turns a convolution over a sequence, or over an image of one column, into one over an image of one row.",
      .details =
          "For the `onnxruntime` target, whose fastest kernels take only images. It applies to columns, to depthwise "
          "layers, and to layers with 16 outputs or more and at most 160 × 160 pairs of channels.",
      .example = R"(g (float[1,1,L] x) => (float[1,16,M] y)
        <float[16,1,2] w = {1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8}> {
          c = Conv(x, w)
          y = Relu(c)
        })",
      .create =
          from_patterns({{.name = "turn_into_row", .roots = {Op::Conv}, .rewrite = turn_into_row, .inexact = true},
                         {"stay_in_row", operators_with(Trait::Elementwise), stay_in_row}}),
  };
}

}  // namespace onnxmill::passes
