// Before: Softmax(scale * MatMul(q, Transpose(k)) + mask) x v
// After:  Attention<scale>(q, k, v, mask)
//
// The operator also takes over repeated key and value heads, the Concats of a cache, and the cutting into heads and
// their merging. PyTorch's Where(IsNaN(weights), 0, weights) is kept, in a form that applies to the result.
//
// Declines below opset 23, in double, in quantized groups, if the weights have another use, and unless the heads and
// their sizes are static and the batch is proven to be the same throughout.

#include "passes/composites/arithmetic.h"
#include "passes/composites/attention.h"
#include "passes/pass.h"
#include "rewrite/builder.h"
#include "rewrite/head_view.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// A tensor of heads as the columns of one of [batch, sequence, width], maybe rotated afterwards.
struct Packed {
  HeadView view;
  const Node* rotation;
};

std::optional<Packed> match_packed(const Value* value, bool is_transposed, Rewriter& rewriter) {
  const Node* rotation = is_transposed ? nullptr : sole_producer(value, Op::RotaryEmbedding);
  if (rotation) value = rotation->input(0);
  const Ints perm = is_transposed ? Ints{0, 2, 3, 1} : Ints{0, 2, 1, 3};
  for (Value* base : layout_sources(value)) {
    auto view = head_view(value, base, perm, rewriter);
    if (view && view->perm == perm && view->unit_axes.empty()) return Packed{std::move(*view), rotation};
  }
  return std::nullopt;
}

Value* emit_packed(const Packed& packed, Rewriter& rewriter) {
  const HeadView& view = packed.view;
  Value* columns = view.base;
  if (rewriter.fact(columns).dim(-1) != Dim(view.end() - view.start)) {
    columns = rewriter.emit_with(Op::Slice, columns, {{"starts", {view.start}}, {"ends", {view.end()}}, {"axes", {2}}})
                  .output();
  }
  if (!packed.rotation) return columns;
  std::vector inputs(std::from_range, packed.rotation->inputs());
  inputs[0] = columns;
  Node& rotation = rewriter.emit_like(*packed.rotation, inputs);
  rewriter.set_attribute(rotation, {"num_heads", view.heads});
  return rotation.output();
}

/// The value in which the heads of the result are side by side again, if that is its only use; or null.
Value* merged_heads(const Node& root, const SpelledAttention& found, Rewriter& rewriter) {
  const Node* transpose = root.output()->only_user();
  const Node* reshape = transpose && transpose->is(Op::Transpose) ? transpose->output()->only_user() : nullptr;
  if (!reshape || !reshape->is(Op::Reshape)) return nullptr;
  if (!is_rearrangement(*transpose) || !is_rearrangement(*reshape) || &reshape->graph() != &root.graph())
    return nullptr;
  if (!schema::attribute_is(*transpose, "perm", Ints{0, 2, 1, 3})) return nullptr;
  const Fact& query = rewriter.fact(found.query);
  const auto width = multiply(found.heads, found.value_size);
  const bool merges = width && rewriter.fact(reshape->output()).matches({query.dim(0), query.dim(2), width});
  return merges ? reshape->output() : nullptr;
}

/// Query, key and value in the operator's three-dimensional form; empty unless all three have one.
std::vector<Value*> emit_packed_operands(const SpelledAttention& found, Rewriter& rewriter) {
  const auto query = match_packed(found.query, false, rewriter);
  const auto key = match_packed(found.key, found.key_is_transposed, rewriter);
  const auto value = match_packed(found.value, false, rewriter);
  if (!query || !key || !value) return {};
  return {emit_packed(*query, rewriter), emit_packed(*key, rewriter), emit_packed(*value, rewriter)};
}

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

Value* emit_full_mask(Builder& build, Value* mask, Value* query, Value* key) {
  const auto length = [&](Value* operand) {
    return build.emit(Op::Shape, {operand}, {{"start", int64_t{-2}}, {"end", int64_t{-1}}});
  };
  return build.emit(Op::Expand, {mask, build.concat({length(query), length(key)})});
}

/// A row of weights is NaN as a whole or not at all, and makes that row of the result NaN. Zeros in its place would
/// have given the sum of `0 * value`, which is NaN in just those columns where a NaN can have another cause, and 0
/// elsewhere. So that sum stands in for every NaN.
Value* emit_nan_guard(Builder& build, Value* result, Value* value, const SpelledAttention& found, bool is_packed) {
  const bool is_grouped = found.value_heads != found.heads;
  const bool value_is_packed = is_packed && !found.value_cache;
  Value* sum = build.emit_with(Op::ReduceSum, build.sub(value, value), {{"axes", {-2}}});
  if (is_grouped) {
    if (value_is_packed) sum = build.reshape(sum, {0, found.value_heads, 1, found.value_size});
    Ints groups = counting(found.heads);
    for (int64_t& head : groups) head /= found.heads / found.value_heads;
    sum = build.gather(sum, build.list(groups), 1);
  }
  if (is_packed && (is_grouped || !value_is_packed)) sum = build.reshape(sum, {0, 1, found.heads * found.value_size});
  return build.where(build.emit(Op::IsNaN, {result}), sum, result);
}

bool replace_attention(Node& root, Rewriter& rewriter) {
  constexpr int64_t kMaxHeads = 4096;
  auto found = match_attention(root, rewriter);
  if (!found || !can_fuse(Op::Attention, root, rewriter)) return false;
  if (found->heads > kMaxHeads) return rewriter.decline("it has more than {} heads", kMaxHeads);

  Builder build(rewriter);
  for (Value** operand : {&found->key, &found->value}) {
    if (rewriter.fact(*operand).rank() == 5) *operand = build.squeeze(*operand, {2});
  }
  Value* merged = merged_heads(root, *found, rewriter);
  std::vector<Value*> inputs = merged ? emit_packed_operands(*found, rewriter) : std::vector<Value*>();
  const bool is_packed = !inputs.empty();
  std::vector<Attribute> attributes{{"scale", found->scale}};
  if (is_packed) {
    attributes.emplace_back("q_num_heads", found->heads);
    attributes.emplace_back("kv_num_heads", found->value_heads);
  } else {
    inputs = {found->query, found->key, found->value};
    if (found->key_is_transposed) inputs[1] = build.transpose(found->key, {0, 1, 3, 2});
  }
  if (found->widens_softmax) attributes.emplace_back("softmax_precision", static_cast<int64_t>(ElementType::Float32));
  if (found->mask) found->mask = emit_mask_without_empty_rows(build, found->mask);
  if (found->mask || found->key_cache) {
    inputs.push_back(found->spreads_mask ? emit_full_mask(build, found->mask, inputs[0], inputs[1]) : found->mask);
  }
  if (found->key_cache) inputs.insert(inputs.end(), {found->key_cache->input(0), found->value_cache->input(0)});

  const Node& attention = rewriter.emit_node(Op::Attention, inputs, std::move(attributes), found->key_cache ? 3 : 1);
  Value* result = attention.output();
  if (found->zeroes_nan_rows) {
    result = emit_nan_guard(build, result, found->value_cache ? attention.output(2) : inputs[2], *found, is_packed);
  }
  rewriter.replace(is_packed ? merged : root.output(), result);
  if (found->key_cache) {
    rewriter.replace(found->key_cache->output(), attention.output(1));
    rewriter.replace(found->value_cache->output(), attention.output(2));
  }
  return true;
}

}  // namespace

PassRecord fuse_attention() {
  return {
      .name = "fuse_attention",
      .summary = "Replaces scaled dot-product attention with the Attention operator.",
      .details =
          "Needs opset 23. Takes in the scale, an added mask, grouped heads, a key and value cache, and the Reshapes "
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
