// With k of [batch, groups, sequence, size], whose heads are repeated to match those of q:
//
// Before: MatMul(q, repeat(k))
// After:  MatMul(q as [batch, groups, copies, ...], k as [batch, groups, 1, ...]), with those axes merged again
//
// The repeated tensor may be transposed and scaled on its way. Declines if the repeat stretches other axes too, and in
// quantized groups.

#include "passes/composites/arithmetic.h"
#include "passes/composites/attention.h"
#include "passes/pass.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

Value* share_heads(Node& product, Rewriter& rewriter) {
  const auto multiple = scaled(product.input(1), rewriter);
  const Value* repeated = multiple ? multiple->operand : product.input(1);
  const Node* transpose = sole_producer(repeated, Op::Transpose);
  if (transpose && !schema::attribute_is(*transpose, "perm", Ints{0, 1, 3, 2})) return nullptr;
  if (transpose) repeated = transpose->input(0);
  Value* source = before_repeat(repeated, rewriter);
  if (!source) return nullptr;
  if (in_quantized_group(product)) return rewriter.decline(kQuantizedGroup);
  const Fact& whole = rewriter.fact(repeated);
  const Fact& left = rewriter.fact(product.input(0));
  const int64_t heads = whole.size(1).value_or(0);
  const int64_t groups = rewriter.fact(source).size(1).value_or(0);
  if (heads < 1 || groups < 1 || left.rank() != 4 || left.dim(1) != whole.dim(1))
    return rewriter.decline("the other factor is not proven to have as many heads");
  if (rewriter.fact(source).dim(0) != whole.dim(0) || rewriter.fact(source).dim(-2) != whole.dim(2))
    return rewriter.decline("the repeat may stretch other axes too");
  if (multiple && left.element != ElementType::Float32) return rewriter.decline("the scale can be moved only in float");

  Builder build(rewriter);
  Value* queries = product.input(0);
  if (multiple) queries = build.mul(queries, build.number(left.element, multiple->number));
  queries = build.reshape(build.unsqueeze(queries, {1}), {0, groups, heads / groups, 0, 0});
  if (build.rank(source) == 4) source = build.unsqueeze(source, {2});
  if (transpose) source = build.transpose(source, {0, 1, 2, 4, 3});
  Value* grouped = build.emit(Op::MatMul, {queries, source});
  return build.squeeze(build.reshape(grouped, {0, 1, heads, 0, 0}), {1});
}

}  // namespace

PassRecord share_repeated_heads() {
  return {
      .summary = "Lets MatMul broadcast the keys and values of grouped heads, in place of a copy for each head.",
      .details =
          "For the `onnxruntime` target. A decoder then no longer copies its whole cache several times for each "
          "token. The result has five axes on the way.",
      .example = R"(g (float[1,4,S,8] q, float[1,2,8,T] k) => (float[1,4,S,T] y) <int64[4] heads = {0, 0, 1, 1}> {
          repeated = Gather <axis = 1> (k, heads)
          y = MatMul(q, repeated)
        })",
      .create = from_patterns(inexact({{"share_repeated_heads", {Op::MatMul}, share_heads}})),
  };
}

}  // namespace onnxmill::passes
