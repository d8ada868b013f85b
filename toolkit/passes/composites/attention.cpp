#include "passes/composites/attention.h"

#include <algorithm>
#include <cmath>

#include "analysis/constants.h"
#include "passes/composites/arithmetic.h"
#include "passes/simplify/reshaping.h"
#include "passes/simplify/slicing.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// The `p` of `Where(IsNaN(p), 0, p)`, if nothing else reads it; or null.
Value* before_nan_guard(const Value* value, Rewriter& rewriter) {
  const Node* where = sole_producer(value, Op::Where);
  const Node* test = where ? sole_producer(where->input(0), Op::IsNaN) : nullptr;
  if (!test || test->input(0) != where->input(2) || single_number(where->input(1)) != 0) return nullptr;
  Value* weights = where->input(2);
  if (weights->uses().size() != 2 || weights->is_graph_output()) return nullptr;
  return same_shape(rewriter.fact(weights), rewriter.fact(value)) ? weights : nullptr;
}

/// The scores that `weights` are the Softmax of, or null.
Value* match_softmax(const Value* weights, SpelledAttention& found, Rewriter& rewriter) {
  if (const Value* unguarded = before_nan_guard(weights, rewriter)) {
    found.zeroes_nan_rows = true;
    weights = unguarded;
  } else if (!weights->only_user()) {
    return producer(weights, Op::Softmax) ? rewriter.decline("the weights have another use") : Declined{};
  }
  const Node* narrow = producer(weights, Op::Cast);
  const Node* softmax = narrow ? sole_producer(narrow->input(0), Op::Softmax) : producer(weights, Op::Softmax);
  if (!softmax)
    return producer(weights, Op::Where) ? rewriter.decline("the Where does more than zero NaN weights") : Declined{};
  if (normalize_axis(schema::int_attribute(*softmax, "axis"), 4) != 3)
    return rewriter.decline("the Softmax is not over the last of four axes");
  if (!narrow) return softmax->input(0);

  const Node* widen = sole_producer(softmax->input(0), Op::Cast);
  if (!widen || result_type(*widen, rewriter) != ElementType::Float32 ||
      rewriter.fact(widen->input(0)).element != result_type(*narrow, rewriter)) {
    return rewriter.decline("the Casts around the Softmax do not go to float and back");
  }
  found.widens_softmax = true;
  return widen->input(0);
}

Value* take_scale(Value* value, double& scale, Rewriter& rewriter) {
  const auto multiple = scaled(value, rewriter);
  if (!multiple || multiple->number < 0) return value;
  scale *= multiple->number;
  return multiple->operand;
}

bool match_product(Value* scores, SpelledAttention& found, Rewriter& rewriter) {
  double scale = 1;
  const Node* product = sole_producer(take_scale(scores, scale, rewriter), Op::MatMul);
  if (!product) return rewriter.decline("the scores are no positive multiple of a MatMul that only they use");
  if (in_quantized_group(*product)) return rewriter.decline(kQuantizedGroup);
  found.query = take_scale(product->input(0), scale, rewriter);
  found.key = take_scale(product->input(1), scale, rewriter);
  found.scale = static_cast<float>(scale);
  return std::isnormal(found.scale) || rewriter.decline("a float cannot hold the scale");
}

bool match_scores(Value* scores, SpelledAttention& found, Rewriter& rewriter) {
  const Node* add = sole_producer(scores, Op::Add);
  if (!add) return match_product(scores, found, rewriter);
  for (const size_t side : {0, 1}) {
    const Fact& product = rewriter.fact(add->input(side));
    const Fact& mask = rewriter.fact(add->input(1 - side));
    if (!broadcasts_into(mask, product) || !match_product(add->input(side), found, rewriter)) continue;
    found.mask = add->input(1 - side);
    // From opset 24 the operator pads a short last axis.
    found.spreads_mask = mask.dim(-1) != product.dim(-1) ||
                         (mask.dim(-2) != product.dim(-2) && rewriter.target().has(Quirk::AttentionNeedsFullMask));
    return true;
  }
  return rewriter.decline("the scores are no product plus a mask that is proven to leave its shape");
}

/// MatMul broadcasts the batch and the heads; Attention only shares a key and value between heads.
bool match_shapes(SpelledAttention& found, Rewriter& rewriter) {
  const Fact& query = rewriter.fact(found.query);
  const Fact& key = rewriter.fact(found.key);
  const Fact& value = rewriter.fact(found.value);
  if (query.rank() != 4 || key.rank() != 4 || value.rank() != 4)
    return rewriter.decline("query, key and value do not have four axes each");
  found.heads = static_dim(query, 1).value_or(0);
  found.value_heads = static_dim(value, 1).value_or(0);
  found.value_size = static_dim(value, 3).value_or(0);
  if (found.heads < 1 || found.value_size < 1 || static_dim(query, 3).value_or(0) < 1)
    return rewriter.decline("the heads or their sizes are not static");
  if (key.dim(0) != query.dim(0) || value.dim(0) != query.dim(0))
    return rewriter.decline("query, key and value are not proven to have the same batch");
  return (key.dim(1) == value.dim(1) && (found.value_heads == found.heads || found.value_heads == 1)) ||
         rewriter.decline("the numbers of heads differ");
}

/// Whether a Gather takes each head of its input the same number of times in a row.
bool repeats_heads(const Node& gather, Rewriter& rewriter) {
  const Fact& source = rewriter.fact(gather.input(0));
  const int64_t heads = static_dim(source, 1).value_or(0);
  const auto indices = constant_ints(gather.input(1));
  if (source.rank() != 4 || normalize_axis(schema::int_attribute(gather, "axis"), 4) != 1) return false;
  if (!indices || rewriter.fact(gather.input(1)).rank() != 1 || heads < 1 || std::ssize(*indices) % heads != 0)
    return false;
  const int64_t copies = std::ssize(*indices) / heads;
  for (int64_t index = 0; index < std::ssize(*indices); ++index) {
    if ((*indices)[index] != index / copies) return false;
  }
  return copies > 0;
}

/// The tensor whose heads `value` repeats, each a number of times in a row; or null.
Value* before_repeat(const Value* value, Rewriter& rewriter) {
  if (const Node* gather = sole_producer(value, Op::Gather)) {
    return repeats_heads(*gather, rewriter) ? gather->input(0) : nullptr;
  }
  const Node* merge = value->only_user() && is_reshaping(value->producer()) ? value->producer() : nullptr;
  const Node* expand = sole_producer(merge ? merge->input(0) : value, Op::Expand);
  const Fact& repeated = rewriter.fact(value);
  if (!expand || repeated.rank() != 4) return nullptr;
  const auto batch = repeated.dim(0);
  const auto length = repeated.dim(2);
  const auto size = repeated.dim(3);
  Value* source = expand->input(0);
  if (!merge) return rewriter.fact(source).matches({batch, 1, length, size}) ? source : nullptr;

  const int64_t heads = static_dim(rewriter.fact(source), 1).value_or(0);
  if (heads < 1 || static_dim(repeated, 1).value_or(0) % heads != 0) return nullptr;
  if (!rewriter.fact(source).matches({batch, heads, 1, length, size}) ||
      !rewriter.fact(expand->output())
           .matches({batch, heads, static_dim(repeated, 1).value_or(0) / heads, length, size})) {
    return nullptr;
  }
  Value* unopened = source->only_user() && is_reshaping(source->producer()) ? source->producer()->input(0) : nullptr;
  return rewriter.fact(unopened).matches({batch, heads, length, size}) ? unopened : source;
}

void match_groups(SpelledAttention& found, Rewriter& rewriter) {
  Value* key = before_repeat(found.key, rewriter);
  Value* value = before_repeat(found.value, rewriter);
  if (!key || !value || rewriter.fact(key).dim(1) != rewriter.fact(value).dim(1)) return;
  found.key = key;
  found.value = value;
  found.value_heads = static_dim(rewriter.fact(value), 1).value_or(0);
}

/// The Concat of a past and a new part, if a node in the place of `root` could give its result to all other readers.
Node* cache_of(const Value* value, const Node& root, Rewriter& rewriter) {
  Node* concat = producer(value, Op::Concat);
  if (!concat || concat->inputs().size() != 2 || &concat->graph() != &root.graph()) return nullptr;
  if (rewriter.fact(value).rank() != 4 || normalize_axis(schema::int_attribute(*concat, "axis"), 4) != 2)
    return nullptr;
  const auto is_early = [&](const Use& use) {
    return &use.node->graph() != &root.graph() || !root.precedes(*use.node);
  };
  return std::ranges::count_if(value->uses(), is_early) == 1 ? concat : nullptr;
}

void match_cache(SpelledAttention& found, const Node& root, Rewriter& rewriter) {
  Node* key = cache_of(found.key, root, rewriter);
  Node* value = cache_of(found.value, root, rewriter);
  if (!key || !value) return;
  const auto past = rewriter.fact(key->input(0)).dim(2);
  if (!past || past != rewriter.fact(value->input(0)).dim(2)) return;
  // A new part that is as long as the query is not empty.
  const bool is_as_long = rewriter.fact(key->input(1)).dim(2) == rewriter.fact(found.query).dim(2);
  if (!is_as_long && rewriter.target().has(Quirk::AttentionNeedsNewKeys)) return;
  found.key_cache = key;
  found.value_cache = value;
  found.key = key->input(1);
  found.value = value->input(1);
}

}  // namespace

std::optional<SpelledAttention> match_attention(const Node& root, Rewriter& rewriter) {
  SpelledAttention found{.value = root.input(1)};
  if (in_quantized_group(root)) return rewriter.decline(kQuantizedGroup);
  Value* scores = match_softmax(root.input(0), found, rewriter);
  if (!scores || !match_scores(scores, found, rewriter) || !match_shapes(found, rewriter)) return std::nullopt;

  const Node* transpose = sole_producer(found.key, Op::Transpose);
  if (transpose && schema::attribute_is(*transpose, "perm", Ints{0, 1, 3, 2})) {
    found.key = transpose->input(0);
    found.key_is_transposed = false;
    match_groups(found, rewriter);
    // Spreading the mask needs the length of the whole key before the operator has made it.
    if (!found.spreads_mask) match_cache(found, root, rewriter);
  }
  return found;
}

}  // namespace onnxmill::passes
