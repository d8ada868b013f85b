#pragma once

#include "rewrite/builder.h"
#include "schema/attributes.h"

namespace onnxmill::passes {

/// Whether a MatMul multiplies two matrices, of a type for which there is a Gemm too.
inline bool can_become_gemm(const Node& matmul, Rewriter& rewriter) {
  const ElementType type = rewriter.fact(matmul.output()).element;
  return rewriter.fact(matmul.input(0)).rank() == 2 && rewriter.fact(matmul.input(1)).rank() == 2 &&
         Builder(rewriter).can_emit(Op::Gemm, type);
}

/// From opset 29 on, the first factor of a Gemm may have any rank.
inline bool is_gemm_of_matrices(const Node& node) { return node.is(Op::Gemm) && node.opset() < 29; }

/// Whether a Gemm is `A * B + C` with nothing more than `transB`.
inline bool is_plain_gemm(const Node& gemm) {
  return schema::float_attribute(gemm, "alpha") == 1 && schema::int_attribute(gemm, "transA") == 0 &&
         (!gemm.input(2) || schema::float_attribute(gemm, "beta") == 1);
}

}  // namespace onnxmill::passes
