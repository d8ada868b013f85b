// Before: com.microsoft.SkipLayerNormalization(x, skip, scale, shift, bias)      LayerNormalization(Add(x, skip))
// After:  LayerNormalization(Sum(x + bias, skip), scale, shift)                  LayerNormalization(Sum(x, skip))
//
// On the CPU, ONNX Runtime's fused kernel takes over twice as long as its parts. The runtime puts that kernel in the
// place of an Add and a LayerNormalization as it loads a model, and does not do so for a Sum.
//
// Declines outside float, and if the mean or the deviation is read.

#include <algorithm>

#include "passes/composites/arithmetic.h"
#include "passes/pass.h"
#include "rewrite/builder.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// Below opset 17, in the spelling that the runtime fuses.
Value* emit_layer_norm(Builder& build, Value* x, Value* scale, Value* shift, float epsilon) {
  constexpr ElementType kFloat = ElementType::Float32;
  if (!shift) shift = build.sub(scale, scale);
  if (build.can_emit(Op::LayerNormalization, kFloat))
    return build.emit(Op::LayerNormalization, {x, scale, shift}, {{"epsilon", epsilon}});
  Value* centred = build.sub(x, build.reduce(Op::ReduceMean, x, {-1}));
  Value* variance = build.reduce(Op::ReduceMean, build.emit(Op::Pow, {centred, build.number(kFloat, 2)}), {-1});
  Value* deviation = build.emit(Op::Sqrt, {build.add(variance, build.number(kFloat, epsilon))});
  return build.add(build.mul(build.div(centred, deviation), scale), shift);
}

bool split_skip_layer_norm(Node& node, Rewriter& rewriter) {
  if (result_type(node, rewriter) != ElementType::Float32) return rewriter.decline("it is slower only in float");
  const auto is_read = [&](size_t index) { return node.output(index) && node.output(index)->is_used(); };
  if (is_read(1) || is_read(2)) return rewriter.decline("the mean or the deviation is read");
  Builder build(rewriter);
  Value* x = node.input(4) ? build.add(node.input(0), node.input(4)) : node.input(0);
  Value* sum = build.emit(Op::Sum, {x, node.input(1)});
  Value* result = emit_layer_norm(build, sum, node.input(2), node.input(3), schema::float_attribute(node, "epsilon"));
  rewriter.replace_outputs(node,
                           std::span<Value* const>(Values{result, nullptr, nullptr, sum}).first(node.outputs().size()));
  return true;
}

bool sum_residual(Node& add, Rewriter& rewriter) {
  const auto is_read_by = [&](Op op) {
    return std::ranges::any_of(add.output()->uses(), [&](const Use& use) { return use.node->is(op) && use.slot == 0; });
  };
  if (!is_read_by(Op::LayerNormalization) && !(is_read_by(Op::ReduceMean) && is_read_by(Op::Sub))) return false;
  const Fact& x = rewriter.fact(add.input(0));
  if (x.element != ElementType::Float32 || x.rank() != 3 || !same_shape(x, rewriter.fact(add.input(1))))
    return rewriter.decline("the runtime fuses only floats of three axes and one shape");
  if (in_quantized_group(add)) return rewriter.decline(kQuantizedGroup);
  rewriter.set_op(add, Op::Sum);
  return true;
}

}  // namespace

PassRecord avoid_skip_layer_norm() {
  return {
      .summary = "Keeps ONNX Runtime from using SkipLayerNormalization, which is slower than its parts on the CPU.",
      .details =
          "For the `onnxruntime` target. It takes that operator apart, and writes the Add ahead of a layer "
          "normalization as a Sum, which the runtime does not fuse.",
      .example = R"(g (float[1,S,2] x, float[2] scale) => (float[1,S,2] y) {
          branch = Relu(x)
          sum = Add(x, branch)
          y = LayerNormalization(sum, scale)
        })",
      .create = from_patterns(
          {{"split_skip_layer_norm", {Op::OrtSkipLayerNormalization}, split_skip_layer_norm, 11, /*inexact=*/true},
           {"sum_residual", {Op::Add}, sum_residual}}),
  };
}

}  // namespace onnxmill::passes
