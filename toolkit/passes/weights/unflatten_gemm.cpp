// Before: Reshape(Gemm(Reshape(x, [-1, K]), W, B), [batch, sequence, N])
// After:  MatMul(x, W) + B
//
// Where `x` ends in several axes that make up K, a Reshape with a constant target merges them first.
//
// Declines unless the leading axes are proven to come back as they were, and where nothing would be saved.

#include <algorithm>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "passes/weights/gemm.h"
#include "passes/weights/weight.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

bool is_row(const Fact& bias) { return bias.rank() == 0 || bias.rank() == 1 || bias.matches({1, kAnyDim}); }

/// Whether the two Transposes of `nn.MultiheadAttention` are around it. One of them can go once it is a MatMul.
bool is_between_transposes(const Node& flatten, const Node& restore) {
  const Node* next = restore.output()->only_user();
  return next && next->is(Op::Transpose) && sole_producer(flatten.input(0), Op::Transpose);
}

Value* unflatten(Node& restore, Rewriter& rewriter) {
  const Node* gemm = sole_producer(restore.input(0), Op::Gemm);
  if (gemm && !is_plain_gemm(*gemm)) return rewriter.decline("the Gemm scales, or transposes its input");
  if (!gemm) gemm = sole_producer(restore.input(0), Op::MatMul);
  if (!gemm || rewriter.fact(gemm->input(1)).rank() != 2) return nullptr;
  const Node* flatten = producer(gemm->input(0), Op::Reshape);
  if (!flatten) flatten = producer(gemm->input(0), Op::Flatten);
  Value* bias = gemm->input(2);
  if (!flatten) return nullptr;
  if (reads_dequantized(*gemm) || in_quantized_group(*flatten)) return rewriter.decline(kQuantizedGroup);
  if (bias && !is_row(rewriter.fact(bias))) return rewriter.decline("the addend is not one row");

  Value* x = flatten->input(0);
  const auto& before = rewriter.fact(x).shape;
  const auto& after = rewriter.fact(restore.output()).shape;
  if (!before || !after || after->size() < 3 || before->size() < after->size())
    return rewriter.decline("the ranks do not fit");
  const size_t leading = after->size() - 1;
  if (!std::ranges::equal(std::span(*before).first(leading), std::span(*after).first(leading)))
    return rewriter.decline("the leading axes are not proven to come back as they were");
  const bool is_transposed = schema::int_attribute(*gemm, "transB") != 0;
  const Fact& matrix = rewriter.fact(gemm->input(1));
  const int64_t depth = matrix.size(is_transposed ? 1 : 0).value_or(0);
  if (depth < 1 || product(std::span(*before).subspan(leading)) != Dim(depth))
    return rewriter.decline("the last axes are not proven to make up one row");
  if (matrix.dim(is_transposed ? 0 : 1) != after->back())
    return rewriter.decline("the last axis is not the width of the weight");

  const bool merges_axes = before->size() > after->size();
  const bool saves_elsewhere = !is_constant(restore.input(1)) || is_between_transposes(*flatten, restore);
  if (merges_axes && !(flatten->output()->only_user() && saves_elsewhere))
    return rewriter.decline("no node would be saved");
  Value* weight = gemm->input(1);
  if (is_transposed) {
    const auto stored = replaceable_weight(weight);
    const auto transposed = stored ? transpose_weight(*stored) : std::nullopt;
    if (!transposed) return rewriter.decline("the weight is not constant, or is large and shared");
    weight = rewriter.constant(*transposed, weight->name);
  }
  if (merges_axes) {
    Ints target(leading, 0);
    target.push_back(depth);
    x = rewriter.emit(Op::Reshape, {x, rewriter.constant(Tensor::list(target))});
  }
  Value* result = rewriter.emit(Op::MatMul, {x, weight});
  return bias ? rewriter.emit(Op::Add, {result, bias}) : result;
}

}  // namespace

PassRecord unflatten_gemm() {
  return {
      .summary = "Replaces a Gemm between two Reshapes with a MatMul that works on all leading axes.",
      .details =
          "Exporters flatten a batch of sequences into a matrix for Gemm and restore it afterwards. MatMul needs "
          "neither Reshape, nor the arithmetic that computes their targets.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[4,3,2] x) => (float[4,3,2] y)
        <int64[2] flat = {-1, 2}, int64[3] full = {4, 3, 2}, float[2,2] w = {1, 2, 3, 4}, float[2] bias = {5, 6}> {
          rows = Reshape(x, flat)
          product = Gemm(rows, w, bias)
          y = Reshape(product, full)
        })",
      .create = from_patterns({{"unflatten_gemm", {Op::Reshape}, unflatten}}),
  };
}

}  // namespace onnxmill::passes
