// Before: MatMul(a, b) + c,   Gemm(a, b) + c,   Gemm(a, b, C) + Gemm(d, e, F)
// After:  Gemm(a, b, c),      Gemm(a, b, c),    Gemm(d, e, Gemm(a, b, C + F))
//
// Declines unless both factors are floating matrices and the addend is proven not to enlarge their product.

#include "passes/pass.h"
#include "passes/weights/channel_map.h"
#include "passes/weights/gemm.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

/// Emits `product`, a MatMul or a Gemm, as a Gemm with `addend` in place of any that it has.
Value* emit_gemm(const Node& product, Value* addend, Rewriter& rewriter) {
  return rewriter.emit(Op::Gemm, {product.input(0), product.input(1), addend}, attributes_except(product, "beta"));
}

const Node* product_without_addend(const Value* value, Rewriter& rewriter) {
  if (const Node* gemm = sole_producer(value, Op::Gemm)) return gemm->input(2) ? nullptr : gemm;
  const Node* matmul = sole_producer(value, Op::MatMul, rewriter);
  if (matmul && !can_become_gemm(*matmul, rewriter))
    return rewriter.decline("the factors are not two floating matrices");
  return matmul;
}

Value* take_addend(Node& add, Rewriter& rewriter) {
  for (const size_t side : {0, 1}) {
    const Node* product = product_without_addend(add.input(side), rewriter);
    Value* addend = add.input(1 - side);
    if (!product) continue;
    if (reads_dequantized(*product) || reads_dequantized(add)) {
      rewriter.decline(kQuantizedGroup);
      continue;
    }
    if (!broadcasts_into(rewriter.fact(addend), rewriter.fact(product->output()))) {
      rewriter.decline("the addend may enlarge the product");
      continue;
    }
    return emit_gemm(*product, addend, rewriter);
  }
  return nullptr;
}

std::optional<ChannelMap> constant_bias(const Node* gemm) {
  if (!gemm || reads_dequantized(*gemm) || schema::float_attribute(*gemm, "beta") != 1) return std::nullopt;
  return as_shift(gemm->input(2));
}

Value* chain_products(Node& add, Rewriter& rewriter) {
  const Node* first = sole_producer(add.input(0), Op::Gemm);
  const Node* second = sole_producer(add.input(1), Op::Gemm);
  const auto first_bias = second ? constant_bias(first) : std::nullopt;
  const auto second_bias = first_bias ? constant_bias(second) : std::nullopt;
  if (!second_bias) return nullptr;
  if (!same_shape(rewriter.fact(first->output()), rewriter.fact(second->output())))
    return rewriter.decline("the two products are not proven to have one shape");
  const auto sum = compose(*first_bias, *second_bias);
  const auto bias = sum ? channel_tensor(rewriter.fact(first->input(2)).element, sum->shift, sum->axis) : std::nullopt;
  if (!bias) return rewriter.decline("the biases do not add up to a vector");
  Value* partial = emit_gemm(*first, rewriter.constant(*bias, first->input(2)->name), rewriter);
  return emit_gemm(*second, partial, rewriter);
}

}  // namespace

PassRecord fuse_gemm() {
  return {
      .summary = "Replaces a product of two matrices and an Add with Gemm.",
      .details =
          "The addend need not be constant, but must not enlarge the product. The sum of two Gemms with constant "
          "biases, as in a recurrent cell, becomes one Gemm that feeds the other. Integers are left alone.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}, float[2] bias = {5, 6}> {
          product = MatMul(x, w)
          y = Add(product, bias)
        })",
      .create = from_patterns(inexact({
          {"add_into_gemm", {Op::Add}, take_addend},
          {"sum_of_gemms", {Op::Add}, chain_products},
      })),
  };
}

}  // namespace onnxmill::passes
