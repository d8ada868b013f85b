#include "passes/composites/attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/constants.h"
#include "passes/composites/arithmetic.h"
#include "passes/simplify/reshaping.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// How many Adds, Wheres and reshapes may lie between the product and the Softmax.
constexpr int kMaxMaskDepth = 5;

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
  if (!softmax) {
    const Node* where = producer(weights, Op::Where);
    const auto is_softmax = [](const Value* input) { return producer(input, Op::Softmax) != nullptr; };
    if (!where || std::ranges::none_of(where->inputs(), is_softmax)) return nullptr;
    return rewriter.decline("the Where does more than zero NaN weights");
  }
  const int64_t rank = rewriter.fact(softmax->output()).rank().value_or(0);
  if ((rank != 3 && rank != 4) || normalize_axis(schema::int_attribute(*softmax, "axis"), rank) != rank - 1)
    return rewriter.decline("the Softmax is not over the last of three or four axes");
  found.is_folded = rank == 3;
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

/// Which input of an Add or a Where holds the scores, if one leads back to a MatMul.
std::optional<size_t> scores_side(const Node& node, int depth, Rewriter& rewriter) {
  const auto leads_back = [&](const Value* value) {
    if (rewriter.fact(value).rank() != rewriter.fact(node.output()).rank()) return false;
    const Node* source = sole_producer(value);
    if (is_reshaping(source)) source = sole_producer(source->input(0));
    if (const auto multiple = source ? scaled(*source, rewriter) : std::nullopt)
      source = sole_producer(multiple->operand);
    if (!source || source->is(Op::MatMul)) return source != nullptr;
    return depth > 0 && (source->is(Op::Add) || source->is(Op::Where)) &&
           scores_side(*source, depth - 1, rewriter).has_value();
  };
  for (size_t side = node.is(Op::Where) ? 1 : 0; side < node.inputs().size(); ++side) {
    if (leads_back(node.input(side))) return side;
  }
  return std::nullopt;
}

/// The number of heads, if `apart` is proven to be [batch, heads, rows, columns] and `folded` the same with the first
/// two axes merged.
std::optional<int64_t> heads_folded(const Fact& folded, const Fact& apart) {
  const int64_t heads = apart.size(1).value_or(0);
  const auto merged = apart.rank() == 4 && heads > 0 ? multiply(apart.shape->front(), heads) : std::nullopt;
  return merged && folded.matches({merged, apart.dim(2), apart.dim(3)}) ? std::optional(heads) : std::nullopt;
}

/// Folded scores get an axis for the heads while they are masked, and lose it again.
bool match_refolding(const Node& reshape, SpelledAttention& found, Rewriter& rewriter) {
  const Fact& before = rewriter.fact(reshape.input(0));
  const Fact& after = rewriter.fact(reshape.output());
  const auto heads = after.rank() == 3 ? heads_folded(after, before) : heads_folded(before, after);
  if (!heads || (found.heads != 0 && found.heads != heads))
    return rewriter.decline("a reshape of the scores is not proven to move only the heads");
  found.heads = *heads;
  return true;
}

bool match_scores(Value* scores, SpelledAttention& found, Rewriter& rewriter) {
  for (int depth = 0; depth < kMaxMaskDepth; ++depth) {
    const Node* node = sole_producer(scores);
    if (found.is_folded && is_reshaping(node)) {
      if (!match_refolding(*node, found, rewriter)) return false;
      scores = node->input(0);
      continue;
    }
    if (!node || !(node->is(Op::Add) || node->is(Op::Where))) break;
    const auto side = scores_side(*node, kMaxMaskDepth, rewriter);
    if (!side) return rewriter.decline("the scores are no masked product, or a mask may raise their rank");
    MaskStep step{.mask = node->input(node->is(Op::Add) ? 1 - *side : 0),
                  .lacks_heads = rewriter.fact(scores).rank() == 3};
    if (node->is(Op::Where)) {
      step.fill = single_number(node->input(3 - *side));
      step.hides_where_true = *side == 2;
      if (!step.fill) return rewriter.decline("the Where does not put one number in the place of the scores");
    }
    found.masks.insert(found.masks.begin(), step);
    scores = node->input(*side);
  }
  return match_product(scores, found, rewriter);
}

/// The operator adds its mask, which equals replacing the scores only if the sum swallows them.
bool match_fills(SpelledAttention& found, ElementType type, Rewriter& rewriter) {
  constexpr double kSwallowsScores = -1e30;
  constexpr double kBelowAllScores = -1e9;
  for (MaskStep& step : found.masks) {
    if (!step.fill || *step.fill <= kSwallowsScores) continue;
    if (!(*step.fill <= kBelowAllScores) || found.masks.size() > 1)
      return rewriter.decline("the Where's {} is not low enough to be added instead", *step.fill);
    // Any such number gives hidden keys no weight, or equal weights if all are hidden.
    step.fill = -number_format(type)->largest;
  }
  return true;
}

/// Folded heads are told apart if a mask needs that, or if the result is unfolded anyway.
bool match_folded_shapes(SpelledAttention& found, const Node& root, Rewriter& rewriter) {
  const Fact& result = rewriter.fact(root.output());
  const auto has_same_batch = [&](const Value* operand) { return rewriter.fact(operand).dim(0) == result.dim(0); };
  const auto is_for_all_heads = [&](const MaskStep& step) {
    return !step.lacks_heads || rewriter.fact(step.mask).dim(-3).value_or(1) == 1;
  };
  const bool can_unfold = std::ranges::all_of(std::array{found.query, found.key, found.value}, has_same_batch) &&
                          std::ranges::all_of(found.masks, is_for_all_heads);
  if (found.heads > 1 && !can_unfold) return rewriter.decline("the folded heads are not proven to line up");
  if (const Node* user = root.output()->only_user(); found.heads == 0 && can_unfold && is_reshaping(user))
    found.heads = heads_folded(result, rewriter.fact(user->output())).value_or(1);
  found.heads = found.value_heads = std::max<int64_t>(found.heads, 1);
  const auto batch = divide_exactly(found.batch, found.heads);
  if (!batch) return rewriter.decline("the folded heads are not proven to line up");
  found.batch = *batch;
  return true;
}

/// MatMul broadcasts the heads at will; Attention only shares a key and value between them.
bool match_shapes(SpelledAttention& found, const Node& root, Rewriter& rewriter) {
  const Fact& query = rewriter.fact(found.query);
  const Fact& key = rewriter.fact(found.key);
  const Fact& value = rewriter.fact(found.value);
  const Fact& result = rewriter.fact(root.output());
  const int64_t rank = found.is_folded ? 3 : 4;
  if (query.rank() != rank || key.rank() != rank || value.rank() != rank || result.rank() != rank)
    return rewriter.decline("query, key and value do not have {} axes each", rank);
  found.batch = *result.dim(0);
  found.queries = *result.dim(-2);
  found.keys = *value.dim(-2);
  found.value_size = value.size(rank - 1).value_or(0);
  if (found.value_size < 1 || query.size(rank - 1).value_or(0) < 1)
    return rewriter.decline("the sizes of the heads are not static");
  if (found.is_folded) return match_folded_shapes(found, root, rewriter);

  found.heads = query.size(1).value_or(0);
  found.value_heads = value.size(1).value_or(0);
  if (found.heads < 1) return rewriter.decline("the number of heads is not static");
  return (result.dim(1) == query.dim(1) && key.dim(1) == value.dim(1) &&
          (found.value_heads == found.heads || found.value_heads == 1)) ||
         rewriter.decline("the numbers of heads differ");
}

/// Whether a Gather takes each head of its input the same number of times in a row.
bool repeats_heads(const Node& gather, Rewriter& rewriter) {
  const Fact& source = rewriter.fact(gather.input(0));
  const int64_t heads = source.size(1).value_or(0);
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

void match_groups(SpelledAttention& found, Rewriter& rewriter) {
  Value* key = before_repeat(found.key, rewriter);
  Value* value = before_repeat(found.value, rewriter);
  if (!key || !value || rewriter.fact(key).dim(1) != rewriter.fact(value).dim(1)) return;
  // What the Expands stretched besides the heads is stretched again, to sizes that some other operand must have.
  const auto keeps = [&](int64_t axis) {
    return rewriter.fact(key).dim(axis) == rewriter.fact(found.key).dim(axis) &&
           rewriter.fact(value).dim(axis) == rewriter.fact(found.value).dim(axis);
  };
  const auto spans_keys = [&](const MaskStep& step) { return rewriter.fact(step.mask).dim(-1) == found.keys; };
  if (!keeps(0) && rewriter.fact(found.query).dim(0) != found.batch) return;
  if (!keeps(-2) && std::ranges::none_of(found.masks, spans_keys)) return;
  found.key = key;
  found.value = value;
  found.value_heads = rewriter.fact(value).size(1).value_or(0);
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

}  // namespace

std::optional<SpelledAttention> match_attention(const Node& root, Rewriter& rewriter) {
  SpelledAttention found{.value = root.input(1)};
  if (in_quantized_group(root)) return rewriter.decline(kQuantizedGroup);
  Value* scores = match_softmax(root.input(0), found, rewriter);
  if (!scores || !match_scores(scores, found, rewriter) || !match_shapes(found, root, rewriter)) return std::nullopt;
  const ElementType type = result_type(root, rewriter);
  if (!is_floating(type) || !match_fills(found, type, rewriter)) return std::nullopt;

  const Node* transpose = sole_producer(found.key, Op::Transpose);
  if (transpose && schema::attribute_is(*transpose, "perm", found.is_folded ? Ints{0, 2, 1} : Ints{0, 1, 3, 2})) {
    found.key = transpose->input(0);
    found.key_is_transposed = false;
    match_groups(found, rewriter);
  }
  return found;
}

bool has_full_keys(const SpelledAttention& found, Rewriter& rewriter) {
  const Fact& key = rewriter.fact(found.key);
  const Fact& value = rewriter.fact(found.value);
  const auto batch = multiply(found.batch, found.is_folded ? found.heads : 1);
  return key.dim(0) == batch && value.dim(0) == batch && key.dim(found.key_is_transposed ? -1 : -2) == found.keys &&
         value.dim(-2) == found.keys;
}

void match_cache(SpelledAttention& found, const Node& root, Rewriter& rewriter) {
  Node* key = cache_of(found.key, root, rewriter);
  Node* value = cache_of(found.value, root, rewriter);
  if (!key || !value || found.key_is_transposed || !has_full_keys(found, rewriter)) return;
  if (!rewriter.fact(found.key).size(3)) return;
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

Value* before_repeat(const Value* value, Rewriter& rewriter) {
  if (const Node* gather = sole_producer(value, Op::Gather)) {
    return repeats_heads(*gather, rewriter) ? gather->input(0) : nullptr;
  }
  const Node* merge = value->only_user() && is_reshaping(value->producer()) ? value->producer() : nullptr;
  const Node* expand = sole_producer(merge ? merge->input(0) : value, Op::Expand);
  const Fact& repeated = rewriter.fact(value);
  if (!expand || repeated.rank() != 4) return nullptr;
  const auto size = repeated.dim(3);
  Value* source = expand->input(0);
  const Fact& opened = rewriter.fact(source);
  if (!merge) return opened.matches({kAnyDim, 1, kAnyDim, size}) ? source : nullptr;

  const int64_t heads = opened.size(1).value_or(0);
  const int64_t all_heads = repeated.size(1).value_or(0);
  if (heads < 1 || all_heads % heads != 0 || !opened.matches({kAnyDim, heads, 1, kAnyDim, size}) ||
      !rewriter.fact(expand->output()).matches({repeated.dim(0), heads, all_heads / heads, repeated.dim(2), size})) {
    return nullptr;
  }
  Value* unopened = source->only_user() && is_reshaping(source->producer()) ? source->producer()->input(0) : nullptr;
  return rewriter.fact(unopened).matches({opened.dim(0), heads, opened.dim(3), size}) ? unopened : source;
}

}  // namespace onnxmill::passes
