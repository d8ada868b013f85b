// Before: Softmax(scale * MatMul(q, Transpose(k)) + mask) x v, between the nodes that cut and merge the heads
// After:  com.microsoft.MultiHeadAttention<scale>(q, k, v, attention_bias = mask)
//
// The mask stays one that is added, so nothing is assumed about where the padding is.
//
// Declines where the kernel is no faster: for few keys, for a mask over an unknown number of them, for grouped heads,
// and where the key or the value would first have to be copied. Also declines if the model takes empty inputs.

#include "passes/composites/arithmetic.h"
#include "passes/composites/attention_operands.h"
#include "passes/pass.h"

namespace onnxmill::passes {
namespace {

/// With fewer keys, the scores of all heads fit in the cache anyway. A mask makes the kernel slower on short inputs.
constexpr int64_t kFewestKeys = 192;
constexpr int64_t kFewestMaskedKeys = 384;

bool replace_multi_head_attention(Node& root, Rewriter& rewriter) {
  const auto found = match_attention(root, rewriter);
  if (!found) return false;
  if (result_type(root, rewriter) != ElementType::Float32) return rewriter.decline("the kernel takes only float");
  if (found->masks.empty() ? proven_less(found->keys, kFewestKeys) : !proven_at_most(kFewestMaskedKeys, found->keys))
    return rewriter.decline("there may be too few keys for the kernel to be faster");
  // On an empty tensor, the kernel of version 1.26 divides by zero.
  if (!proven_positive(found->batch) || !proven_positive(found->queries) || !proven_positive(found->keys))
    return rewriter.decline("the model may take an empty batch or sequence");
  if (found->value_heads != found->heads) return rewriter.decline("the kernel has no grouped heads");
  if (!has_full_keys(*found, rewriter) || !can_pack(*found, root, rewriter))
    return rewriter.decline("the operands would have to be copied");

  Builder build(rewriter);
  AttentionOperands operands(build, *found, root);
  Values inputs = operands.query_key_value();
  if (Value* mask = operands.mask()) {
    mask = operands.spread(mask, /*over_queries=*/true);
    if (const int64_t rank = build.rank(mask); rank < 4) mask = build.unsqueeze(mask, counting(4 - rank));
    inputs.insert(inputs.end(), {nullptr, nullptr, mask});
  }
  const Attributes attributes{{"num_heads", found->heads}, {"scale", found->scale}};
  operands.replace_result(rewriter.emit(Op::OrtMultiHeadAttention, inputs, attributes), inputs[2]);
  return true;
}

}  // namespace

PassRecord fuse_multi_head_attention() {
  return {
      .summary = "Replaces attention over many keys with ONNX Runtime's MultiHeadAttention.",
      .details =
          "For the `onnxruntime` target, at any opset from 11. Attention without a mask is fused unless it is proven "
          "to have fewer than 192 keys. Attention with a mask is fused only if it is proven to have 384 or more. Masks "
          "are passed on as they are added, so left padding and fully masked rows give what they gave before.",
      .example = R"(g (float[1,4,8] q, float[1,256,8] k, float[1,256,8] v) => (float[1,4,8] y) {
          columns = Transpose <perm = [0, 2, 1]> (k)
          scores = MatMul(q, columns)
          weights = Softmax(scores)
          y = MatMul(weights, v)
        })",
      .create = from_patterns(inexact({{"multi_head_attention", {Op::MatMul}, replace_multi_head_attention, 11}})),
  };
}

}  // namespace onnxmill::passes
