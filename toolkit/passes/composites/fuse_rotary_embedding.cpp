// With x of [batch, heads, sequence, size], and x1, x2 the halves of its last axis:
//
// Before: x * cos + Concat(-x2, x1) * sin
// After:  RotaryEmbedding(x, half of cos, half of sin)
//
// The minus may also be in the first half of `sin`.
//
// Declines below opset 23, in double, and unless each table is proven to have two equal halves, a row per position,
// and the same rows for all heads.

#include <algorithm>

#include "analysis/constants.h"
#include "passes/composites/arithmetic.h"
#include "passes/pass.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

constexpr int kMaxDepth = 10;

/// Whether `part` is the first (0) or second (1) half of the last axis of `x`.
bool is_half(const Value* part, size_t which, const Value* x, int64_t size, Rewriter& rewriter) {
  const Node* node = part->producer();
  if (!node || node->input(0) != x || is_protected(*node) || rewriter.fact(part).dim(3) != Dim(size / 2)) return false;
  if (node->is(Op::Split)) return node->outputs().size() == 2 && part->output_index() == which;
  if (!node->is(Op::Slice)) return false;
  const auto axes = ints_operand(*node, "axes");
  const auto starts = ints_operand(*node, "starts");
  const auto steps = ints_operand(*node, "steps");
  if (!axes || normalize_axes(*axes, 4) != Ints{3} || (steps != Ints{} && steps != Ints{1})) return false;
  return which == 0 ? starts == Ints{0} : starts == Ints{size / 2} || starts == Ints{-size / 2};
}

/// How the first half of each row of a table relates to the second.
enum class Halves : uint8_t { Equal, Opposite };

/// If `value` is `x` with its halves swapped: what the table that it is multiplied with must be like.
std::optional<Halves> match_swap(const Value* value, const Value* x, int64_t size, Rewriter& rewriter) {
  const Node* concat = sole_producer(value, Op::Concat);
  if (!concat || concat->inputs().size() != 2 || normalize_axis(schema::int_attribute(*concat, "axis"), 4) != 3) {
    return std::nullopt;
  }
  const Node* negate = sole_producer(concat->input(0), Op::Neg);
  const Value* second = (negate ? negate : concat)->input(0);
  if (!second->producer() || second->producer()->input(0) != x) return std::nullopt;
  if (!is_half(second, 1, x, size, rewriter) || !is_half(concat->input(1), 0, x, size, rewriter)) {
    return rewriter.decline("the Concat does not swap two halves");
  }
  return negate ? Halves::Equal : Halves::Opposite;
}

bool is_constant_with(Halves halves, const Value* value, int64_t size) {
  const auto table = constant_of(value);
  if (!table || !is_floating(table->type()) || bit_width(table->type()) < 16) return false;
  if (table->rank() == 0 || table->dims().back() != size) return false;
  const Elements<std::byte> bytes = table->bytes();
  const size_t width = storage_size(table->type(), 1);
  const size_t half = storage_size(table->type(), size / 2);
  for (size_t row = 0; row < bytes.size(); row += 2 * half) {
    for (size_t index = 0; index < half; ++index) {
      const bool flips_sign = halves == Halves::Opposite && index % width == width - 1;
      if ((bytes[row + index] ^ bytes[row + half + index]) != std::byte(flips_sign ? 0x80 : 0)) return false;
    }
  }
  return true;
}

/// The axis of the node's first input that it passes on unchanged as `axis`, both counted from the end.
std::optional<int64_t> source_axis(const Node& node, int64_t axis, Rewriter& rewriter) {
  const Fact& input = rewriter.fact(node.input(0));
  const int64_t rank = input.rank().value_or(0);
  const bool keeps_last = axis == -1 && rank > 0 && input.dim(-1) == rewriter.fact(node.output()).dim(-1);
  switch (node.op()) {
    case Op::Transpose: {
      const auto perm = normalize_axes(schema::attribute<Ints>(node, "perm").value_or(Ints()), rank);
      if (!perm || std::ssize(*perm) != rank || -axis > rank) return std::nullopt;
      return (*perm)[rank + axis] - rank;
    }
    case Op::Gather:
      if (normalize_axis(schema::int_attribute(node, "axis"), rank) == rank - 1) return std::nullopt;
      break;
    case Op::GatherND: {
      const Dim indexed = rewriter.fact(node.input(1)).dim(-1).value_or(rank);
      if (schema::int_attribute(node, "batch_dims") != 0 || !proven_less(indexed, rank)) return std::nullopt;
      break;
    }
    case Op::Slice: {
      auto axes = ints_operand(node, "axes");
      if (axes) axes = normalize_axes(*axes, rank);
      if (!axes || axes->empty() || std::ranges::contains(*axes, rank - 1)) return std::nullopt;
      break;
    }
    case Op::Expand:
    case Op::Reshape:
    case Op::Squeeze:
    case Op::Unsqueeze: break;
    default: return std::nullopt;
  }
  return keeps_last ? std::optional(axis) : std::nullopt;
}

/// Follows a table back to a Concat of one value with itself, or to a constant.
bool has_halves(Halves halves, const Value* table, int64_t size, Rewriter& rewriter) {
  int64_t axis = -1;
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    if (is_constant(table)) return axis == -1 && is_constant_with(halves, table, size);
    const Node* node = table->producer();
    if (!node || is_protected(*node)) return false;
    if (node->is(Op::Concat)) {
      const int64_t rank = rewriter.fact(table).rank().value_or(0);
      return halves == Halves::Equal && node->inputs().size() == 2 && node->input(0) == node->input(1) &&
             normalize_axis(schema::int_attribute(*node, "axis"), rank) == rank + axis;
    }
    const auto is_signs = [&](const Value* input) { return is_constant_with(Halves::Opposite, input, size); };
    if (const auto multiple = scaled(*node, rewriter)) {
      table = multiple->operand;
    } else if (node->is(Op::Mul)) {
      const auto signs = axis == -1 && halves == Halves::Opposite ? either_input(*node, is_signs) : std::nullopt;
      if (!signs) return false;
      halves = Halves::Equal;
      table = signs->other;
    } else if (node->is(Op::Cast) || node->is(Op::Cos) || node->is(Op::Sin)) {
      if (halves != Halves::Equal) return false;
      table = node->input(0);
    } else {
      const auto source = source_axis(*node, axis, rewriter);
      if (!source) return false;
      axis = *source;
      table = node->input(0);
    }
  }
  return false;
}

bool has_row_per_position(const Fact& table, const Fact& x) {
  return broadcasts_into(table, x) && table.dim(-1) == x.dim(-1) && table.dim(-2) == x.dim(-2) &&
         table.dim(-3).value_or(1) == 1;
}

/// The second half of the table, as the operator wants it: [batch, sequence, size / 2].
Value* emit_table(Builder& build, Value* table, Value* x, int64_t size) {
  const auto rank = build.fact(table).rank();
  const bool has_batch = build.fact(table).dim(-4).value_or(1) == build.fact(x).dim(0);
  if (rank == 4) table = build.squeeze(table, {1});
  if (rank == 2) table = build.unsqueeze(table, {0});
  table = build.emit_with(Op::Slice, table, {{"starts", {size / 2}}, {"ends", {size}}, {"axes", {2}}});
  if (has_batch) return table;
  Value* batch = build.emit(Op::Shape, {x}, {{"end", int64_t{1}}});
  return build.emit(Op::Expand, {table, build.concat({batch, build.list({1, 1})})});
}

/// Whether `x * cos + turned` is a rotation; if so, replaces `add` with it.
bool fuse_terms(Node& add, Value* x, Value* cos, const Node& turned, Rewriter& rewriter) {
  const Fact& fact = rewriter.fact(x);
  const int64_t size = fact.dim(-1).value_or(0).number().value_or(0);
  if (fact.rank() != 4 || size < 2 || size % 2 != 0) return false;
  std::optional<Halves> halves;
  const auto operands = either_input(turned, [&](const Value* input) {
    halves = match_swap(input, x, size, rewriter);
    return halves.has_value();
  });
  if (!operands || !halves) return false;
  Value* sin = operands->other;
  if (!has_row_per_position(rewriter.fact(cos), fact) || !has_row_per_position(rewriter.fact(sin), fact)) {
    return rewriter.decline("the tables do not have one row for each position");
  }
  if (!has_halves(Halves::Equal, cos, size, rewriter) || !has_halves(*halves, sin, size, rewriter)) {
    return rewriter.decline("the halves of the tables are not proven to match");
  }
  if (!can_fuse(Op::RotaryEmbedding, add, rewriter)) return false;
  Builder build(rewriter);
  const Values inputs{x, emit_table(build, cos, x, size), emit_table(build, sin, x, size)};
  rewriter.replace(add.output(), rewriter.emit(Op::RotaryEmbedding, inputs));
  return true;
}

bool replace_rotary_embedding(Node& add, Rewriter& rewriter) {
  const Node* first = sole_producer(add.input(0), Op::Mul);
  const Node* second = sole_producer(add.input(1), Op::Mul);
  if (!first || !second) return false;
  const auto fuses = [&](const Node& straight, const Node& turned) {
    return fuse_terms(add, straight.input(0), straight.input(1), turned, rewriter) ||
           fuse_terms(add, straight.input(1), straight.input(0), turned, rewriter);
  };
  return fuses(*first, *second) || fuses(*second, *first);
}

}  // namespace

PassRecord fuse_rotary_embedding() {
  return {
      .name = "fuse_rotary_embedding",
      .summary = "Replaces `x * cos + rotate_half(x) * sin` with RotaryEmbedding.",
      .details =
          "Needs opset 23, and `x` as [batch, heads, sequence, size]. The operator takes half of each table, so the "
          "halves must be proven equal: the angles are a Concat of one value with itself, or the table is a constant. "
          "The interleaved form is left alone.",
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
      .create = from_patterns(inexact({{"rotary_embedding", {Op::Add}, replace_rotary_embedding, 23}})),
      .why_idle = "the opset is below 23, or the model has no rotary embedding that can be fused",
  };
}

}  // namespace onnxmill::passes
