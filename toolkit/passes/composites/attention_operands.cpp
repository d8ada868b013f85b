#include "passes/composites/attention_operands.h"

#include <utility>

#include "passes/simplify/reshaping.h"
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

/// Query, key and value; empty unless all three can be packed.
std::vector<Packed> match_packed_operands(const SpelledAttention& found, Rewriter& rewriter) {
  const auto query = match_packed(found.query, false, rewriter);
  const auto key = match_packed(found.key, found.key_is_transposed, rewriter);
  const auto value = match_packed(found.value, false, rewriter);
  if (!query || !key || !value) return {};
  return {*query, *key, *value};
}

/// The node that rearranges `value` and is its only use, or null.
const Node* sole_rearranger(const Value* value) {
  const Node* user = value->only_user();
  return user && is_rearrangement(*user) && user->input(0) == value && &user->graph() == &value->graph() ? user
                                                                                                         : nullptr;
}

/// The value in which the heads of `result` are side by side again, if that is its only use; or null.
Value* merged_heads(const Value* result, const SpelledAttention& found, Rewriter& rewriter) {
  const Node* transpose = sole_rearranger(result);
  if (!transpose || !transpose->is(Op::Transpose) || !schema::attribute_is(*transpose, "perm", Ints{0, 2, 1, 3}))
    return nullptr;
  const Node* reshape = sole_rearranger(transpose->output());
  const auto width = multiply(found.heads, found.value_size);
  if (!reshape || !reshape->is(Op::Reshape) || !width) return nullptr;
  return rewriter.fact(reshape->output()).matches({found.batch, found.queries, width}) ? reshape->output() : nullptr;
}

Value* emit_added_mask(Builder& build, const SpelledAttention& found) {
  const ElementType type = build.element(found.query);
  Value* sum = nullptr;
  for (const MaskStep& step : found.masks) {
    Value* mask = step.lacks_heads && build.rank(step.mask) == 3 ? build.unsqueeze(step.mask, {1}) : step.mask;
    if (!step.fill) {
      sum = sum ? build.add(sum, mask) : mask;
      continue;
    }
    Value* visible = sum ? sum : build.number(type, 0);
    Value* hidden = build.number(type, *step.fill);
    sum = step.hides_where_true ? build.where(mask, hidden, visible) : build.where(mask, visible, hidden);
  }
  return sum;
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

}  // namespace

bool can_pack(const SpelledAttention& found, const Node& root, Rewriter& rewriter) {
  if (found.is_folded) return found.heads == 1;
  return merged_heads(root.output(), found, rewriter) && !match_packed_operands(found, rewriter).empty();
}

AttentionOperands::AttentionOperands(Builder& build, SpelledAttention found, const Node& root)
    : build_(build), found_(std::move(found)), replaced_(root.output()), mask_(emit_added_mask(build, found_)) {
  for (Value** operand : {&found_.key, &found_.value}) {
    if (build.rank(*operand) == 5) *operand = build.squeeze(*operand, {2});
  }
  if (found_.is_folded && found_.heads > 1) unfold();
  pack();
  stretch();
}

void AttentionOperands::unfold() {
  for (Value** operand : {&found_.query, &found_.key, &found_.value})
    *operand = build_.reshape(build_.unsqueeze(*operand, {1}), {-1, found_.heads, 0, 0});
  const Node* user = sole_rearranger(replaced_);
  if (is_reshaping(user) &&
      build_.fact(user->output()).matches({found_.batch, found_.heads, found_.queries, found_.value_size})) {
    replaced_ = user->output();
  }
}

void AttentionOperands::pack() {
  Rewriter& rewriter = build_.rewriter();
  Value* merged = merged_heads(replaced_, found_, rewriter);
  for (const Packed& operand : merged ? match_packed_operands(found_, rewriter) : std::vector<Packed>())
    operands_.push_back(emit_packed(operand, rewriter));
  if (operands_.empty()) {
    operands_ = {found_.query, found_.key, found_.value};
    const Ints swap = build_.rank(found_.key) == 3 ? Ints{0, 2, 1} : Ints{0, 1, 3, 2};
    if (found_.key_is_transposed) operands_[1] = build_.transpose(found_.key, swap);
  } else {
    replaced_ = merged;
  }
  // A single head is packed as it is.
  is_packed_ = build_.rank(operands_[0]) == 3;
}

void AttentionOperands::stretch() {
  Value* query = operands_[0];
  Value* key = operands_[1];
  Value* value = operands_[2];
  const int64_t first = is_packed_ ? -3 : -4;
  batch_.emplace(build_, found_.batch, std::vector<AxisOf>{{query, first}, {key, first}, {value, first}, {mask_, -4}});
  queries_.emplace(build_, found_.queries, std::vector<AxisOf>{{query, -2}, {mask_, -2}});
  const auto full = [&](Value* operand, CommonSize& length) {
    return is_packed_ ? stretched(build_, operand, {&*batch_, &length, nullptr})
                      : stretched(build_, operand, {&*batch_, nullptr, &length, nullptr});
  };
  operands_[0] = full(query, *queries_);
  if (found_.value_cache) {
    Value* total = build_.add(emit_size(build_, {found_.value_cache->input(0), -2}), emit_size(build_, {value, -2}));
    keys_.emplace(build_, found_.keys, total);
    return;
  }
  keys_.emplace(build_, found_.keys, std::vector<AxisOf>{{value, -2}, {key, -2}, {mask_, -1}});
  operands_[1] = full(key, *keys_);
  operands_[2] = full(value, *keys_);
}

Value* AttentionOperands::spread(Value* mask, bool over_queries) {
  return stretched(build_, mask, {over_queries ? &*queries_ : nullptr, &*keys_});
}

// ONNX Runtime's Concat passes over an empty past of any batch size, and its Attention does not.
Value* AttentionOperands::past(const Node& cache) {
  Value* past = cache.input(0);
  const Fact& present = build_.fact(cache.output());
  if (build_.fact(past).matches({found_.batch, found_.value_heads, kAnyDim, present.dim(3)})) return past;
  Value* others = build_.list({found_.value_heads, -1, *build_.known_size(cache.output(), 3)});
  return build_.emit(Op::Reshape, {past, build_.concat({batch_->list(), others})});
}

void AttentionOperands::replace_result(Value* result, Value* all_values) {
  if (found_.zeroes_nan_rows) result = emit_nan_guard(build_, result, all_values, found_, is_packed_);
  if (!is_packed_ && build_.rank(replaced_) == 3) result = build_.squeeze(build_.reshape(result, {-1, 1, 0, 0}), {1});
  build_.rewriter().replace(replaced_, result);
}

}  // namespace onnxmill::passes
