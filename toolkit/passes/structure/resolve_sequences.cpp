// Before:  s = SequenceConstruct(a, b)   y = SequenceAt(s, 1)        s = SplitToSequence(x, 2)   y = SequenceAt(s, 1)
// After:   y = b                                                     _, y = Split(x, [2, 2])
//
// Declines where a position, or the number of items that it depends on, is not known.

#include <algorithm>
#include <ranges>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "passes/simplify/reshaping.h"
#include "passes/simplify/slicing.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// Bounds the operand lists that are written out, where the original did not spell out as many.
constexpr int64_t kMaxItems = 256;
constexpr std::string_view kUnknownPosition = "a position is unknown or out of range";

std::optional<int64_t> single_int(const Value* value) {
  const auto ints = constant_ints(value);
  return ints && ints->size() == 1 ? std::optional(ints->front()) : std::nullopt;
}

bool is_edit(const Node* node) {
  return node && (node->is(Op::SequenceInsert) || node->is(Op::SequenceErase)) && !is_protected(*node);
}

/// Gives false if the position is unknown or out of range.
bool replay_edit(const Node& edit, std::vector<Value*>& items) {
  const bool inserts = edit.is(Op::SequenceInsert);
  const auto last = std::ssize(items) - (inserts ? 0 : 1);
  const Value* position = edit.input(inserts ? 2 : 1);
  auto index = position ? single_int(position) : last;
  if (index && *index < 0) *index += std::ssize(items);
  if (!index || *index < 0 || *index > last) return false;
  if (inserts) {
    items.insert(items.begin() + *index, edit.input(1));
  } else {
    items.erase(items.begin() + *index);
  }
  return true;
}

// A run of edits is replayed at once, from its end, so that a long one costs no more than its length.
Value* construct_from_edits(Node& last, Rewriter& rewriter) {
  if (const Node* user = last.output()->only_user(); is_edit(user) && &user->graph() == &last.graph()) return nullptr;
  std::vector<const Node*> edits{&last};
  const Value* start = last.input(0);
  while (is_edit(start->producer()) && start->only_user() && &start->graph() == &last.graph()) {
    edits.push_back(start->producer());
    start = start->producer()->input(0);
  }
  std::vector<Value*> items;
  if (const Node* construct = producer(start, Op::SequenceConstruct)) {
    if (!start->only_user() && std::ssize(construct->inputs()) > kMaxItems)
      return rewriter.decline("a long list of items would be written twice");
    items.assign_range(construct->inputs());
  } else if (!producer(start, Op::SequenceEmpty)) {
    return nullptr;
  }
  for (const Node* edit : std::views::reverse(edits)) {
    if (!replay_edit(*edit, items)) return rewriter.decline(kUnknownPosition);
  }
  if (items.empty()) return rewriter.decline("no item is left");
  return rewriter.emit(Op::SequenceConstruct, items);
}

Value* pick_item(Node& at, Rewriter& rewriter) {
  const Node* construct = producer(at.input(0), Op::SequenceConstruct);
  if (!construct) return nullptr;
  const auto position = single_int(at.input(1));
  const auto index = position ? normalize_axis(*position, std::ssize(construct->inputs())) : std::nullopt;
  if (!index) return rewriter.decline(kUnknownPosition);
  return construct->input(*index);
}

int64_t axis_of(const Node& node) { return schema::int_attribute(node, "axis"); }
bool keeps_axis(const Node& split) { return schema::int_attribute(split, "keepdims", 1) != 0; }

/// The size of every piece of a SplitToSequence but the last, unless it lists the sizes.
std::optional<int64_t> chunk_size(const Node& split) {
  if (!split.input(1)) return 1;
  const auto size = is_scalar_constant(split.input(1)) ? single_int(split.input(1)) : std::nullopt;
  return size > 0 ? size : std::nullopt;
}

std::optional<Ints> piece_sizes(const Node& split, Rewriter& rewriter) {
  const auto chunk = chunk_size(split);
  if (!chunk) return is_scalar_constant(split.input(1)) ? std::nullopt : constant_ints(split.input(1));
  const auto length = rewriter.fact(split.input(0)).size(axis_of(split));
  if (!length || *length / *chunk > kMaxItems) return std::nullopt;
  Ints sizes(*length / *chunk, *chunk);
  if (*length % *chunk != 0) sizes.push_back(*length % *chunk);
  return sizes;
}

Value* count_items(Node& length, Rewriter& rewriter) {
  std::optional<int64_t> count;
  if (producer(length.input(0), Op::SequenceEmpty)) count = 0;
  if (const Node* construct = producer(length.input(0), Op::SequenceConstruct)) count = std::ssize(construct->inputs());
  if (const Node* split = producer(length.input(0), Op::SplitToSequence)) {
    const auto sizes = piece_sizes(*split, rewriter);
    if (!sizes) return rewriter.decline("the number of pieces is unknown, or too large");
    count = std::ssize(*sizes);
  }
  if (!count) return nullptr;
  return rewriter.constant(Tensor::scalar(*count));
}

/// The Split is worth it only if the sequence goes, so every use must be a read at a known position.
bool split_into_tensors(Node& split, Rewriter& rewriter) {
  Value* sequence = split.output();
  if (!keeps_axis(split)) return rewriter.decline("the pieces lose their axis, which those of a Split do not");
  const auto sizes = piece_sizes(split, rewriter);
  if (!sizes || sizes->empty()) return rewriter.decline("the number of pieces is unknown, zero or too large");
  if (sequence->is_graph_output()) return rewriter.decline("the sequence is an output");
  const bool all_resolve = std::ranges::all_of(sequence->uses(), [&](const Use& use) {
    if (is_protected(*use.node)) return false;
    const auto position = use.node->is(Op::SequenceAt) ? single_int(use.node->input(1)) : std::nullopt;
    return use.node->is(Op::SequenceLength) || (position && normalize_axis(*position, std::ssize(*sizes)));
  });
  if (!all_resolve) return rewriter.decline("not every use reads at a known position");
  const Node& pieces = emit_split(split.input(0), axis_of(split), *sizes, rewriter);
  rewriter.replace(sequence, rewriter.emit(Op::SequenceConstruct, {pieces.outputs().begin(), pieces.outputs().end()}));
  return true;
}

/// Reads a piece straight from the tensor, which takes no knowledge of how many there are.
Value* read_piece(Node& at, Rewriter& rewriter) {
  const Node* split = producer(at.input(0), Op::SplitToSequence);
  if (!split) return nullptr;
  if (!keeps_axis(*split)) {
    if (split->input(1) || rewriter.fact(at.input(1)).rank() != 0)
      return rewriter.decline("the pieces have sizes of their own, or the position is no scalar");
    return rewriter.emit(Op::Gather, {split->input(0), at.input(1)}, {{"axis", axis_of(*split)}});
  }
  const auto chunk = chunk_size(*split);
  const auto position = single_int(at.input(1));
  if (!chunk) return rewriter.decline("the pieces are not of one known size");
  if (!position || *position < 0 || *position >= kToTheEnd / *chunk)
    return rewriter.decline("the position is unknown, or counts from the end");
  const SliceRange range{.axis = axis_of(*split), .start = *position * *chunk, .end = (*position + 1) * *chunk};
  return emit_slice(split->input(0), {range}, rewriter);
}

/// Stacking is concatenating and then splitting the axis in two, unless the new axis comes last.
Value* emit_stack(const std::vector<Value*>& items, int64_t new_axis, Rewriter& rewriter) {
  const std::optional<Dims>& item = rewriter.fact(items.front()).shape;
  const auto axis = item ? normalize_axis(new_axis, std::ssize(*item) + 1) : std::nullopt;
  if (!axis) return rewriter.decline("the rank of the items is unknown");
  if (*axis == std::ssize(*item)) return rewriter.decline("the new axis comes last");
  const auto length = multiply((*item)[*axis], std::ssize(items));
  if (!length) return rewriter.decline("the joined length cannot be expressed");
  Dims joined = *item;
  joined[*axis] = *length;
  Dims stacked = *item;
  stacked.insert(stacked.begin() + *axis, std::ssize(items));
  const auto plan = plan_reshape(joined, stacked, {}, rewriter);
  if (!plan) return rewriter.decline("no one Reshape splits the joined axis");
  return plan->emit(rewriter.emit(Op::Concat, items, {{"axis", *axis}}), rewriter);
}

Value* concatenate_items(Node& concat, Rewriter& rewriter) {
  const bool stacks = schema::int_attribute(concat, "new_axis") != 0;
  if (const Node* construct = producer(concat.input(0), Op::SequenceConstruct)) {
    const std::vector<Value*> items(construct->inputs().begin(), construct->inputs().end());
    return stacks ? emit_stack(items, axis_of(concat), rewriter)
                  : rewriter.emit(Op::Concat, items, {{"axis", axis_of(concat)}});
  }
  const Node* split = producer(concat.input(0), Op::SplitToSequence);
  if (!split) return nullptr;
  const bool undoes = stacks ? !keeps_axis(*split) && !split->input(1) : keeps_axis(*split);
  if (!undoes || !same_axis(axis_of(concat), axis_of(*split), rewriter.fact(split->input(0))))
    return rewriter.decline("joining the pieces so does not undo the split");
  return split->input(0);
}

}  // namespace

PassRecord resolve_sequences() {
  using enum Op;
  return {
      .summary = "Replaces sequences whose items are known by plain tensors.",
      .details =
          "Follows SequenceEmpty, SequenceConstruct, SequenceInsert, SequenceErase and SplitToSequence to the "
          "SequenceAt, SequenceLength or ConcatFromSequence that reads them, and leaves a Split, Slice, Gather or "
          "Concat, or nothing at all. For sequences that a Loop builds, see `stack_loop_outputs`.",
      .example = R"(g (float[N,4] x) => (float[N,2] y) <int64 chunk = {2}, int64 first = {0}, int64 last = {-1}> {
        halves = SplitToSequence<axis = 1>(x, chunk)
        a = SequenceAt(halves, first)
        b = SequenceAt(halves, last)
        y = Mul(a, b)
      })",
      .create = from_patterns({
          {"sequence_edits", {SequenceInsert, SequenceErase}, construct_from_edits},
          {"sequence_item", {SequenceAt}, pick_item},
          {"sequence_length", {SequenceLength}, count_items},
          {"sequence_split", {SplitToSequence}, split_into_tensors},
          {"sequence_piece", {SequenceAt}, read_piece},
          {"sequence_concat", {ConcatFromSequence}, concatenate_items},
      }),
  };
}

}  // namespace onnxmill::passes
