// Before: Softmax(scale * MatMul(q, Transpose(k)) + mask) x v
// After:  Attention<scale>(q, k, v, mask)
//
// The operator also takes over masks that a Where applies, repeated key and value heads, the Concats of a cache, and
// the cutting into heads and their merging, also where the heads are folded into the batch. PyTorch's
// Where(IsNaN(weights), 0, weights) is kept, in a form that applies to the result. An operand that the formula might
// have broadcast gets an Expand.
//
// Declines below opset 23, in double, in quantized groups, if the weights have another use, and unless the heads and
// their sizes are static.

#include "passes/composites/arithmetic.h"
#include "passes/composites/attention_operands.h"
#include "passes/pass.h"
#include "rewrite/builder.h"

namespace onnxmill::passes {
namespace {

/// The operator gives zeros for a row that is masked wholly with minus infinity, and some targets also for one masked
/// with the lowest number. The formula gives NaN for the first, and real weights for the second. So each row of the
/// mask gets an offset, which turns the first kind into NaN and lifts the second.
Value* emit_mask_without_empty_rows(Builder& build, Value* mask) {
  const Target& target = build.rewriter().target();
  const ElementType type = build.fact(mask).element;
  Value* highest = build.fact(mask).rank() == 0 ? mask : build.emit_with(Op::ReduceMax, mask, {{"axes", {-1}}});
  // The lowest float16 does not swallow the scores if they are added in float, so the row is lifted all the way.
  if (type == ElementType::Float16 && target.has(Quirk::ComputesFloat16InFloat)) return build.sub(mask, highest);
  const NumberFormat format = *number_format(type);
  const double floor =
      -format.largest * (target.has(Quirk::AttentionZeroesLowestRows) ? 1 - format.unit_roundoff() : 1);
  Value* lifted = build.emit(Op::Max, {highest, build.number(type, floor)});
  return build.add(mask, build.sub(lifted, highest));
}

bool replace_attention(Node& root, Rewriter& rewriter) {
  constexpr int64_t kMaxHeads = 4096;
  auto found = match_attention(root, rewriter);
  if (!found || !can_fuse(Op::Attention, root, rewriter)) return false;
  if (found->heads > kMaxHeads) return rewriter.decline("it has more than {} heads", kMaxHeads);

  match_cache(*found, root, rewriter);
  Builder build(rewriter);
  AttentionOperands operands(build, *found, root);
  std::vector<Attribute> attributes{{"scale", found->scale}};
  if (operands.is_packed()) {
    attributes.emplace_back("q_num_heads", found->heads);
    attributes.emplace_back("kv_num_heads", found->value_heads);
  }
  if (found->widens_softmax) attributes.emplace_back("softmax_precision", static_cast<int64_t>(ElementType::Float32));
  Values inputs = operands.query_key_value();
  if (Value* mask = operands.mask()) {
    // From opset 24 the operator pads a short last axis, and so does not broadcast it.
    inputs.push_back(operands.spread(emit_mask_without_empty_rows(build, mask),
                                     rewriter.target().has(Quirk::AttentionNeedsFullMask)));
  }
  if (found->key_cache) {
    inputs.resize(4);
    inputs.insert(inputs.end(), {operands.past(*found->key_cache), operands.past(*found->value_cache)});
  }

  const Node& attention = rewriter.emit_node(Op::Attention, inputs, std::move(attributes), found->key_cache ? 3 : 1);
  operands.replace_result(attention.output(), found->value_cache ? attention.output(2) : inputs[2]);
  if (found->key_cache) {
    rewriter.replace(found->key_cache->output(), attention.output(1));
    rewriter.replace(found->value_cache->output(), attention.output(2));
  }
  return true;
}

}  // namespace

PassRecord fuse_attention() {
  return {
      .summary = "Replaces scaled dot-product attention with the Attention operator.",
      .details =
          "Needs opset 23. Takes in the scale, masks applied by Add or Where, grouped heads, a key and value cache, "
          "and the Reshapes "
          "and Transposes that cut and merge the heads. Fully masked rows give what they gave before. The cache may be "
          "empty, but ONNX Runtime's kernel rejects an empty batch or sequence, so this pass is not in `default`. Run "
          "it on a simplified model, after `fuse_rotary_embedding`.",
      .example = R"(<ir_version: 11, opset_import: ["" : 23]>
        g (float[1,2,S,4] q, float[1,2,T,4] k, float[1,2,T,4] v) => (float[1,2,S,4] y) <float scale = {0.5}> {
          columns = Transpose <perm = [0, 1, 3, 2]> (k)
          product = MatMul(q, columns)
          scores = Mul(product, scale)
          weights = Softmax(scores)
          y = MatMul(weights, v)
        })",
      .create = from_patterns(inexact({{"attention", {Op::MatMul}, replace_attention, 23}})),
      .why_idle = "the opset is below 23, or the model has no attention that can be fused",
  };
}

}  // namespace onnxmill::passes
