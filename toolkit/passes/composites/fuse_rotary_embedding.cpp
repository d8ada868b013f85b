// With x1, x2 the halves of the last axis of x, or its even and odd features, and `join` putting such parts together:
//
// Before: x * cos + join(-x2, x1) * sin                  join(x1 * cos - x2 * sin, x2 * cos + x1 * sin)
// After:  RotaryEmbedding(x, half of cos, half of sin)   RotaryEmbedding(x, cos, sin)
//
// x is [batch, heads, sequence, size] or [batch, sequence, heads, size]. On the left, the minus may also be in `sin`.
// An operand that the formula might have broadcast gets an Expand.
//
// Declines below opset 23, in double, unless the tables are the same for all heads, and on the left unless they are
// proven to treat x1 and x2 alike.

#include <utility>

#include "analysis/constants.h"
#include "passes/composites/arithmetic.h"
#include "passes/composites/common_size.h"
#include "passes/composites/rotary_tables.h"
#include "passes/pass.h"
#include "passes/simplify/reshaping.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

struct Rotation {
  Value* x;
  Value* cos;
  Value* sin;
  Pairing pairing;
};

/// The tensor whose last axis, cut into pairs, has `part` as each pair's first (0) or second (1) member; or null.
Value* whole_of(const Value* part, int64_t member, Pairing pairing, Rewriter& rewriter) {
  const Node* node = part->producer();
  const Fact& fact = rewriter.fact(part);
  if (!node || is_protected(*node) || fact.rank() != 4) return nullptr;
  const int64_t half = fact.size(3).value_or(0);
  const auto size = multiply(half, 2);
  const auto is_whole = [&](const Value* x) {
    return half > 0 && size && rewriter.fact(x).matches({fact.dim(0), fact.dim(1), fact.dim(2), size});
  };
  if (node->is(Op::Gather)) {
    const Value* pairs = node->input(0);
    const bool takes_member = pairing == Pairing::Interleaved && is_reshaping(pairs->producer()) &&
                              rewriter.fact(pairs).matches({fact.dim(0), fact.dim(1), fact.dim(2), half, 2}) &&
                              normalize_axis(schema::int_attribute(*node, "axis"), 5) == 4 &&
                              constant_ints(node->input(1)) == Ints{member};
    return takes_member && is_whole(pairs->producer()->input(0)) ? pairs->producer()->input(0) : nullptr;
  }
  if (!(node->is(Op::Split) || node->is(Op::Slice)) || !is_whole(node->input(0))) return nullptr;
  if (node->is(Op::Split)) {
    const bool is_half = node->outputs().size() == 2 && std::cmp_equal(part->output_index(), member);
    return pairing == Pairing::Halves && is_half ? node->input(0) : nullptr;
  }
  const auto axes = ints_operand(*node, "axes");
  const auto starts = ints_operand(*node, "starts");
  auto steps = ints_operand(*node, "steps");
  if (steps == Ints{}) steps = Ints{1};
  if (!axes || normalize_axes(*axes, 4) != Ints{3} || !starts || starts->size() != 1) return nullptr;
  const bool is_halved = pairing == Pairing::Halves;
  const bool fits = steps == Ints{is_halved ? 1 : 2} &&
                    normalize_axis(starts->front(), 2 * half) == (is_halved ? member * half : member);
  return fits ? node->input(0) : nullptr;
}

/// The operator takes one entry of a table for each pair, as [batch, sequence, size / 2].
Value* emit_table(Builder& build, Value* table, const Rotation& rotation, int64_t heads_axis) {
  const int64_t size = *build.known_size(rotation.x, 3);
  const int64_t rank = build.rank(table);
  if (rank < 4) table = build.unsqueeze(table, counting(4 - rank));
  table = build.squeeze(table, {heads_axis});
  if (build.known_size(table, 2) != size) return table;
  // The second members, which have no minus.
  if (rotation.pairing == Pairing::Halves)
    return build.emit_with(Op::Slice, table, {{"starts", {size / 2}}, {"ends", {size}}, {"axes", {2}}});
  return build.emit_with(Op::Slice, table, {{"starts", {1}}, {"ends", {size}}, {"axes", {2}}, {"steps", {2}}});
}

Value* replace_rotation(Node& root, const Rotation& rotation, Rewriter& rewriter) {
  const Fact& result = rewriter.fact(root.output());
  const auto is_heads = [&](int64_t axis) {
    return rewriter.fact(rotation.cos).dim(axis - 4).value_or(1) == 1 &&
           rewriter.fact(rotation.sin).dim(axis - 4).value_or(1) == 1;
  };
  // The operator reads [batch, sequence, heads, size] with the last two axes merged, given the number of heads.
  const int64_t heads = rewriter.fact(rotation.x).size(2).value_or(0);
  const bool is_packed = !is_heads(1);
  if (result.rank() != 4 || (is_packed && (!is_heads(2) || heads < 1)))
    return rewriter.decline("the tables are not proven to be the same for all heads");
  if (!can_fuse(Op::RotaryEmbedding, root, rewriter)) return nullptr;

  Builder build(rewriter);
  const int64_t size = *build.known_size(rotation.x, 3);
  const int64_t sequence_axis = is_packed ? -3 : -2;
  Value* cos = emit_table(build, rotation.cos, rotation, is_packed ? 2 : 1);
  Value* sin = emit_table(build, rotation.sin, rotation, is_packed ? 2 : 1);
  CommonSize batch(build, *result.dim(0), {{rotation.x, -4}, {cos, -3}, {sin, -3}});
  CommonSize length(build, *result.dim(sequence_axis), {{rotation.x, sequence_axis}, {cos, -2}, {sin, -2}});
  Value* x = is_packed ? stretched(build, build.reshape(rotation.x, {0, 0, heads * size}), {&batch, &length, nullptr})
                       : stretched(build, rotation.x, {&batch, nullptr, &length, nullptr});
  Attributes attributes;
  if (is_packed) attributes.emplace_back("num_heads", heads);
  if (rotation.pairing == Pairing::Interleaved) attributes.emplace_back("interleaved", int64_t{1});
  const Values inputs{x, stretched(build, cos, {&batch, &length, nullptr}),
                      stretched(build, sin, {&batch, &length, nullptr})};
  Value* rotated = rewriter.emit(Op::RotaryEmbedding, inputs, std::move(attributes));
  return is_packed ? build.reshape(rotated, {0, 0, heads, size}) : rotated;
}

/// What replaces `add` if `x * cos + swapped * sin` is a rotation, or else null.
Value* fuse_terms(Node& add, Value* x, Value* cos, const Value* swapped, Value* sin, Rewriter& rewriter) {
  const auto joined = swapped->only_user() ? match_join(swapped, rewriter) : std::nullopt;
  if (!joined) return nullptr;
  const Pairing pairing = joined->pairing;
  const Node* negate = sole_producer(joined->first, Op::Neg);
  const Value* second = negate ? negate->input(0) : joined->first;
  const Value* whole = whole_of(joined->second, 0, pairing, rewriter);
  if ((whole && whole != x) || !same_shape(rewriter.fact(swapped), rewriter.fact(x))) return nullptr;
  if (!whole || whole_of(second, 1, pairing, rewriter) != x)
    return rewriter.decline("the Concat does not swap the members of each pair");
  const int64_t size = *rewriter.fact(x).size(3);
  const auto fits = [&](const Value* table, Members members) {
    return rewriter.fact(table).dim(-1) == Dim(size) && has_pairs(table, members, pairing, size, rewriter);
  };
  if (!fits(cos, Members::Equal) || !fits(sin, negate ? Members::Equal : Members::Opposite))
    return rewriter.decline("the tables are not proven to treat both members of a pair alike");
  return replace_rotation(add, {x, cos, sin, pairing}, rewriter);
}

Value* replace_rotary_embedding(Node& add, Rewriter& rewriter) {
  const Node* first = sole_producer(add.input(0), Op::Mul);
  const Node* second = sole_producer(add.input(1), Op::Mul);
  if (!first || !second) return nullptr;
  for (const auto& [straight, turned] : {std::pair(first, second), std::pair(second, first)}) {
    for (const size_t x : {0, 1}) {
      for (const size_t swapped : {0, 1}) {
        if (Value* rotated = fuse_terms(add, straight->input(x), straight->input(1 - x), turned->input(swapped),
                                        turned->input(1 - swapped), rewriter)) {
          return rotated;
        }
      }
    }
  }
  return nullptr;
}

/// A product of one member of each pair of `x`, and a table.
struct RotatedTerm {
  Value* x = nullptr;
  Value* table = nullptr;

  bool operator==(const RotatedTerm&) const = default;
};

RotatedTerm match_term(const Value* value, int64_t member, Pairing pairing, Rewriter& rewriter) {
  const Node* product = sole_producer(value, Op::Mul);
  const auto whole = [&](const Value* part) { return whole_of(part, member, pairing, rewriter); };
  const auto factors = product ? either_input(*product, whole) : std::nullopt;
  return factors ? RotatedTerm{whole(factors->matched), factors->other} : RotatedTerm();
}

Value* replace_rotated_pairs(Node& join, Rewriter& rewriter) {
  const auto joined = match_join(join.output(), rewriter);
  const Node* difference = joined ? sole_producer(joined->first, Op::Sub) : nullptr;
  const Node* sum = joined ? sole_producer(joined->second, Op::Add) : nullptr;
  if (!difference || !sum) return nullptr;
  const Pairing pairing = joined->pairing;
  const RotatedTerm cos = match_term(difference->input(0), 0, pairing, rewriter);
  const RotatedTerm sin = match_term(difference->input(1), 1, pairing, rewriter);
  if (!cos.x || cos.x != sin.x) return nullptr;
  const auto terms =
      either_input(*sum, [&](const Value* term) { return match_term(term, 1, pairing, rewriter) == cos; });
  if (!terms || match_term(terms->other, 0, pairing, rewriter) != sin)
    return rewriter.decline("the two members of a pair are not rotated by the same tables");
  const auto half = rewriter.fact(joined->first).dim(-1);
  if (rewriter.fact(cos.table).dim(-1) != half || rewriter.fact(sin.table).dim(-1) != half ||
      rewriter.fact(join.output()).dim(-1) != rewriter.fact(cos.x).dim(-1)) {
    return rewriter.decline("the tables do not have one column for each pair");
  }
  return replace_rotation(join, {cos.x, cos.table, sin.table, pairing}, rewriter);
}

}  // namespace

PassRecord fuse_rotary_embedding() {
  return {
      .summary = "Replaces `x * cos + rotate_half(x) * sin` with RotaryEmbedding.",
      .details =
          "Needs opset 23, and `x` with four axes. Features may be paired by halves or interleaved. The operator takes "
          "one angle for each pair, so a table of full width must be proven to repeat it: its columns were doubled, or "
          "it is a constant. The form that rotates each member of a pair by itself is fused too.",
      .example = R"(<ir_version: 11, opset_import: ["" : 23]>
        g (float[1,2,8,4] x, float[1,1,8,2] angles) => (float[1,2,8,4] y) {
          both = Concat <axis = -1> (angles, angles)
          cos = Cos(both)
          sin = Sin(both)
          x1, x2 = Split <axis = -1, num_outputs = 2> (x)
          negated = Neg(x2)
          rotated = Concat <axis = -1> (negated, x1)
          a = Mul(x, cos)
          b = Mul(rotated, sin)
          y = Add(a, b)
        })",
      .create = from_patterns(inexact({{"rotary_embedding", {Op::Add}, replace_rotary_embedding, 23},
                                       {"rotated_pairs", {Op::Concat, Op::Reshape}, replace_rotated_pairs, 23}})),
      .why_idle = "the opset is below 23, or the model has no rotary embedding that can be fused",
  };
}

}  // namespace onnxmill::passes
