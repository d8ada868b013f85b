// Before: Gemm(Transpose(a), b),   Transpose(MatMul(Transpose(x), W)),   Gemm(Flatten(Transpose(x)), W)
// After:  Gemm<transA>(a, b),      MatMul(W transposed, x),              Gemm(Flatten(x), W with its rows reordered)
//
// The first also applies to the second factor, and to a MatMul of two matrices from opset 11 on.
//
// Declines to rewrite a weight that is large and shared, to touch a quantized group, and the second if `x` may be
// empty.

#include <algorithm>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "passes/pass.h"
#include "passes/simplify/permutation.h"
#include "passes/weights/gemm.h"
#include "passes/weights/weight.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

/// Takes null.
bool swaps_last_axes(const Node* transpose, Rewriter& rewriter) {
  if (!transpose) return false;
  if (reads_dequantized(*transpose)) return rewriter.decline(kQuantizedGroup);
  auto perm = perm_of(transpose, rewriter);
  if (!perm || perm->size() < 2) return false;
  std::swap(perm->back(), (*perm)[perm->size() - 2]);
  return is_identity(*perm) || rewriter.decline("the Transpose does more than swap the last two axes");
}

Value* into_flag(Node& product, Rewriter& rewriter) {
  for (const size_t side : {0, 1}) {
    const Node* transpose = producer(product.input(side), Op::Transpose);
    if (!swaps_last_axes(transpose, rewriter)) continue;
    if (reads_dequantized(product)) return rewriter.decline(kQuantizedGroup);
    // Before opset 11 Gemm needs an addend.
    if (product.is(Op::MatMul) && (product.opset() < 11 || !can_become_gemm(product, rewriter)))
      return rewriter.decline("Gemm needs two floating matrices, and before opset 11 an addend");

    std::vector inputs(std::from_range, product.inputs());
    inputs[side] = transpose->input(0);
    Node& gemm = rewriter.emit_node(Op::Gemm, inputs, {std::from_range, product.attributes()}, 1);
    const char* flag = side == 0 ? "transA" : "transB";
    rewriter.set_attribute(gemm, {flag, int64_t{schema::int_attribute(gemm, flag) == 0 ? 1 : 0}});
    return gemm.output();
  }
  return nullptr;
}

/// A vector is a row or a column as its place demands. ONNX Runtime's own fusion of this Transpose is wrong.
Value* beside_vector(Node& product, Rewriter& rewriter) {
  for (const size_t side : {0, 1}) {
    Value* vector = product.input(1 - side);
    const Node* transpose = producer(product.input(side), Op::Transpose);
    if (!transpose || rewriter.fact(vector).rank() != 1 || !swaps_last_axes(transpose, rewriter)) continue;
    if (reads_dequantized(product)) return rewriter.decline(kQuantizedGroup);
    const auto& shape = rewriter.fact(transpose->input(0)).shape;
    if (!shape ||
        (rewriter.target().has(Quirk::MatMulCannotStretchToEmpty) && !std::ranges::all_of(*shape, proven_positive)))
      return rewriter.decline("the input may be empty");
    Value* matrix = transpose->input(0);
    return side == 0 ? rewriter.emit(Op::MatMul, {vector, matrix}) : rewriter.emit(Op::MatMul, {matrix, vector});
  }
  return nullptr;
}

Value* around_product(Node& after, Rewriter& rewriter) {
  const Value* result = after.input(0);
  std::optional<Tensor> bias;
  if (const Node* add = sole_producer(result, Op::Add)) {
    const auto operands = either_input(*add, is_constant);
    if (operands) bias = constant_of(operands->matched);
    if (!bias || bias->rank() != 1) return nullptr;
    result = operands->other;
  }
  const Node* matmul = sole_producer(result, Op::MatMul);
  const Node* before = matmul ? sole_producer(matmul->input(0), Op::Transpose) : nullptr;
  if (!swaps_last_axes(before, rewriter) || !swaps_last_axes(&after, rewriter)) return nullptr;
  const auto& shape = rewriter.fact(before->input(0)).shape;
  if (!shape ||
      (rewriter.target().has(Quirk::MatMulCannotStretchToEmpty) && !std::ranges::all_of(*shape, proven_positive)))
    return rewriter.decline("the input may be empty");
  const auto weight = replaceable_weight(matmul->input(1));
  const auto transposed = weight && weight->rank() == 2 ? transpose_weight(*weight) : std::nullopt;
  if (!transposed) return rewriter.decline("the weight is not a constant matrix, or is large and shared");

  Value* product =
      rewriter.emit(Op::MatMul, {rewriter.constant(*transposed, matmul->input(1)->name), before->input(0)});
  if (bias) product = rewriter.emit(Op::Add, {product, rewriter.constant(bias->reshaped({bias->count(), 1}))});
  return product;
}

bool into_weight_rows(Node& layer, Rewriter& rewriter) {
  const Node* flatten = sole_producer(layer.input(0), Op::Flatten);
  if (!flatten) flatten = sole_producer(layer.input(0), Op::Reshape);
  const Node* transpose = flatten ? sole_producer(flatten->input(0), Op::Transpose) : nullptr;
  if (!transpose || schema::int_attribute(layer, "transA") != 0) return false;
  if (reads_dequantized(*transpose)) return rewriter.decline(kQuantizedGroup);
  const auto& shape = rewriter.fact(transpose->output()).shape;
  const auto perm = schema::attribute<Ints>(*transpose, "perm");
  if (!shape || !perm || perm->size() < 2 || perm->front() != 0)
    return rewriter.decline("the Transpose moves the batch");
  if (normalize_axes(*perm, std::ssize(*perm)) != perm || perm->size() != shape->size()) return false;
  auto features = numbers_of(std::span(*shape).subspan(1));
  const auto weight = replaceable_weight(layer.input(1));
  if (!features || !weight || weight->rank() != 2 || rewriter.fact(layer.input(0)).rank() != 2)
    return rewriter.decline("the features are not fixed, or the weight is large and shared");
  const bool is_transposed = schema::int_attribute(layer, "transB") != 0;
  if (element_count(*features) != weight->dims()[is_transposed ? 1 : 0])
    return rewriter.decline("the features are not what the weight takes");

  // The weight gets the axes of the transposed features, with its output axis in place of the batch, and is put back.
  Ints back = inverse(*perm);
  features->insert(is_transposed ? features->begin() : features->end(), weight->dims()[is_transposed ? 0 : 1]);
  if (!is_transposed) {
    std::ranges::rotate(back, back.begin() + 1);
    for (int64_t& axis : back) axis = (axis == 0 ? std::ssize(back) : axis) - 1;
  }
  const auto reordered = eval::apply(Op::Transpose, {weight->reshaped(*features)}, {{"perm", back}});
  if (!reordered) return false;

  std::vector inputs(std::from_range, layer.inputs());
  inputs[0] = rewriter.emit(Op::Flatten, {transpose->input(0)});
  inputs[1] = rewriter.constant(reordered->reshaped(weight->dims()), inputs[1]->name);
  rewriter.set_inputs(layer, inputs);
  return true;
}

}  // namespace

PassRecord fuse_transpose() {
  return {
      .summary = "Moves a Transpose into Gemm's flags, or into the weight of a matrix product.",
      .details =
          "A transposed factor of Gemm, or of a MatMul of two matrices, becomes `transA` or `transB`, so a tied weight "
          "is stored once. Transposes on both sides of a MatMul swap its factors, as does one beside a vector. A "
          "Transpose before a flatten and a dense layer, as channels-last models have, reorders the rows of the "
          "weight.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[N,8] a, float[M,8] b) => (float[N,M] y) {
          columns = Transpose(b)
          y = MatMul(a, columns)
        })",
      .create = from_patterns({
          {"transpose_into_gemm_flag", {Op::Gemm, Op::MatMul}, into_flag},
          {"transpose_beside_vector", {Op::MatMul}, beside_vector},
          {"transposes_around_matmul", {Op::Transpose}, around_product},
          {"transpose_into_weight_rows", {Op::Gemm, Op::MatMul}, into_weight_rows},
      }),
  };
}

}  // namespace onnxmill::passes
