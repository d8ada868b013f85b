#include "passes/composites/rotary_tables.h"

#include <algorithm>

#include "analysis/constants.h"
#include "passes/composites/arithmetic.h"
#include "passes/simplify/reshaping.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

constexpr int kMaxDepth = 12;

bool is_constant_with(Members members, Pairing pairing, const Value* value, int64_t size) {
  const auto table = constant_of(value);
  if (!table || !is_floating(table->type()) || bit_width(table->type()) < 16) return false;
  if (table->rank() == 0 || table->dims().back() != size) return false;
  const Elements<std::byte> bytes = table->bytes();
  const size_t width = storage_size(table->type(), 1);
  const size_t distance = pairing == Pairing::Halves ? storage_size(table->type(), size / 2) : width;
  for (size_t run = 0; run < bytes.size(); run += 2 * distance) {
    for (size_t index = 0; index < distance; ++index) {
      const bool flips_sign = members == Members::Opposite && index % width == width - 1;
      if ((bytes[run + index] ^ bytes[run + distance + index]) != std::byte(flips_sign ? 0x80 : 0)) return false;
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

/// The input of a reshape that only merges its last axis, of size 2, into the one before; or null.
Value* before_merging_pairs(const Node* node, Rewriter& rewriter) {
  if (!is_reshaping(node)) return nullptr;
  const auto& before = rewriter.fact(node->input(0)).shape;
  if (!before || before->size() < 2 || before->back() != 2) return nullptr;
  const auto size = multiply((*before)[before->size() - 2], 2);
  return size && rewriter.fact(node->output()).dim(-1) == size ? node->input(0) : nullptr;
}

bool joins_two_along(const Node* concat, int64_t axis, Rewriter& rewriter) {
  if (!concat || !concat->is(Op::Concat) || concat->inputs().size() != 2) return false;
  const int64_t rank = rewriter.fact(concat->output()).rank().value_or(0);
  return normalize_axis(schema::int_attribute(*concat, "axis"), rank) == rank + axis &&
         same_shape(rewriter.fact(concat->input(0)), rewriter.fact(concat->input(1)));
}

/// Whether the node gives each entry of `axis`, counted from the end, twice in the way that `pairing` says.
bool doubles(const Node& node, int64_t axis, Pairing pairing, Rewriter& rewriter) {
  if (node.is(Op::Gather)) {
    const int64_t rank = rewriter.fact(node.output()).rank().value_or(0);
    const auto indices = constant_ints(node.input(1));
    if (!indices || rewriter.fact(node.input(1)).rank() != 1 ||
        normalize_axis(schema::int_attribute(node, "axis"), rank) != rank + axis) {
      return false;
    }
    const size_t distance = pairing == Pairing::Halves ? indices->size() / 2 : 1;
    for (size_t index = 0; index + distance < indices->size(); ++index) {
      if (index / distance % 2 == 0 && (*indices)[index] != (*indices)[index + distance]) return false;
    }
    return true;
  }
  const auto joins_twins = [&](const Node* concat) {
    return joins_two_along(concat, axis, rewriter) && concat->input(0) == concat->input(1);
  };
  if (pairing == Pairing::Halves) return joins_twins(&node);
  const Value* pairs = axis == -1 ? before_merging_pairs(&node, rewriter) : nullptr;
  const Node* copy = producer(pairs, Op::Expand) ? pairs->producer() : producer(pairs, Op::Tile);
  return copy ? rewriter.fact(copy->input(0)).dim(-1) == Dim(1) : joins_twins(producer(pairs, Op::Concat));
}

/// The input of a reshape that only appends an axis, or null.
Value* before_new_axis(const Value* value, Rewriter& rewriter) {
  if (!is_reshaping(value->producer())) return nullptr;
  Value* source = value->producer()->input(0);
  auto shape = rewriter.fact(source).shape;
  if (shape) shape->emplace_back(1);
  return shape && shape == rewriter.fact(value).shape ? source : nullptr;
}

}  // namespace

std::optional<Joined> match_join(const Value* value, Rewriter& rewriter) {
  if (const Node* concat = producer(value, Op::Concat)) {
    if (!joins_two_along(concat, -1, rewriter)) return std::nullopt;
    return Joined{concat->input(0), concat->input(1), Pairing::Halves};
  }
  const Node* stack = sole_producer(before_merging_pairs(value->producer(), rewriter), Op::Concat);
  if (!joins_two_along(stack, -1, rewriter)) return std::nullopt;
  Value* first = before_new_axis(stack->input(0), rewriter);
  Value* second = before_new_axis(stack->input(1), rewriter);
  const auto& whole = rewriter.fact(value).shape;
  const auto& part = rewriter.fact(first).shape;
  if (!second || !part || !std::equal(whole->begin(), whole->end() - 1, part->begin(), part->end() - 1))
    return std::nullopt;
  return Joined{first, second, Pairing::Interleaved};
}

bool has_pairs(const Value* table, Members members, Pairing pairing, int64_t size, Rewriter& rewriter) {
  int64_t axis = -1;
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    if (is_constant(table)) return axis == -1 && is_constant_with(members, pairing, table, size);
    const Node* node = table->producer();
    if (!node || is_protected(*node)) return false;
    if (doubles(*node, axis, pairing, rewriter)) return members == Members::Equal;
    const auto is_signs = [&](const Value* input) { return is_constant_with(Members::Opposite, pairing, input, size); };
    if (const auto multiple = scaled(*node, rewriter)) {
      table = multiple->operand;
    } else if (node->is(Op::Mul)) {
      const auto signs = axis == -1 && members == Members::Opposite ? either_input(*node, is_signs) : std::nullopt;
      if (!signs) return false;
      members = Members::Equal;
      table = signs->other;
    } else if (node->is(Op::Cast) || node->is(Op::Cos) || node->is(Op::Sin)) {
      if (members != Members::Equal) return false;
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

}  // namespace onnxmill::passes
