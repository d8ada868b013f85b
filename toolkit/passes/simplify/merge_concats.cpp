// Before:  t = Concat(a, b)   y = Concat(t, c)       a, b = Split(x)   y = Concat(a, b)      y = Slice(Concat(a, b))
// After:   y = Concat(a, b, c)                       y = x                                   y = b
//
// Declines if the axes are not proven the same, if the inner Concat has other readers, or if a cut is not proven to
// fall where the inputs meet.

#include <algorithm>
#include <ranges>

#include "passes/pass.h"
#include "passes/simplify/slicing.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

int64_t axis_of(const Node& node) { return schema::int_attribute(node, "axis"); }

bool works_on_axis(const Node* node, int64_t axis, Rewriter& rewriter) {
  return node && (same_axis(axis_of(*node), axis, rewriter.fact(node->input(0))) ||
                  rewriter.decline("the axes are not proven to be the same"));
}

/// The Concat that produces `value` if `outer` can take over its inputs, or null.
const Node* nested_concat(const Value* value, const Node& outer, Rewriter& rewriter) {
  const Node* inner = sole_producer(value, Op::Concat, rewriter);
  return works_on_axis(inner, axis_of(outer), rewriter) ? inner : nullptr;
}

// Only the outermost of a nest acts, so that a long one costs no more than its length.
bool flatten_nest(Node& concat, Rewriter& rewriter) {
  const Node* user = concat.output()->only_user();
  if (user && user->is(Op::Concat) && !is_protected(*user) && nested_concat(concat.output(), *user, rewriter)) {
    return false;
  }
  std::vector<Value*> inputs;
  std::vector<Value*> pending(concat.inputs().rbegin(), concat.inputs().rend());
  while (!pending.empty()) {
    Value* input = pending.back();
    pending.pop_back();
    if (const Node* inner = nested_concat(input, concat, rewriter)) {
      pending.append_range(std::views::reverse(inner->inputs()));
    } else {
      inputs.push_back(input);
    }
  }
  if (std::ranges::equal(inputs, concat.inputs())) return false;
  rewriter.set_inputs(concat, inputs);
  return true;
}

bool rejoin_split(Node& concat, Rewriter& rewriter) {
  std::vector<Value*> inputs;
  for (std::span rest = concat.inputs(); !rest.empty();) {
    const Node* split = producer(rest.front(), Op::Split);
    const size_t count = split ? split->outputs().size() : 0;
    const bool is_whole = count > 1 && count <= rest.size() &&
                          std::ranges::equal(split->outputs(), rest.first(count)) &&
                          works_on_axis(split, axis_of(concat), rewriter);
    if (split && !is_whole) rewriter.decline("it does not join all parts of the Split, in order and on their axis");
    inputs.push_back(is_whole ? split->input(0) : rest.front());
    rest = rest.subspan(is_whole ? count : 1);
  }
  if (inputs.size() == concat.inputs().size()) return false;
  if (inputs.size() == 1) {
    rewriter.replace(concat.output(), inputs.front());
  } else {
    rewriter.set_inputs(concat, inputs);
  }
  return true;
}

bool undo_by_split(Node& split, Rewriter& rewriter) {
  const Node* concat = producer(split.input(0), Op::Concat);
  if (!works_on_axis(concat, axis_of(split), rewriter)) return false;
  const auto same_length = [&](const Value* part, const Value* piece) {
    const auto length = rewriter.fact(part).dim(axis_of(split));
    return length && length == rewriter.fact(piece).dim(axis_of(split));
  };
  if (!std::ranges::equal(concat->inputs(), split.outputs(), same_length))
    return rewriter.decline("the cuts are not proven to fall where the inputs meet");
  rewriter.replace_outputs(split, concat->inputs());
  return true;
}

/// Takes a section that lies within one input from that input.
Value* read_one_input(Node& cut, Rewriter& rewriter) {
  const Node* concat = producer(cut.input(0), Op::Concat);
  if (!concat) return nullptr;
  if (feeds_quantize(cut)) return rewriter.decline(kQuantizedGroup);
  const auto section = section_of(cut, rewriter);
  if (!section) return rewriter.decline("the section is not a known run of one fixed axis");
  if (!works_on_axis(concat, section->axis, rewriter)) return nullptr;
  int64_t offset = 0;
  for (Value* part : concat->inputs()) {
    const auto length = rewriter.fact(part).size(section->axis);
    if (!length || section->start < offset)
      return rewriter.decline("the section is not proven to lie within one input");
    const SliceRange range{.axis = section->axis, .start = section->start - offset, .end = section->end - offset};
    offset += *length;
    if (section->end > offset) continue;
    if (section->drops_axis) return emit_pick(part, range.axis, range.start, rewriter);
    return range.end - range.start == length ? part : emit_slice(part, {range}, rewriter);
  }
  return nullptr;
}

}  // namespace

PassRecord merge_concats() {
  return {
      .summary = "Flattens nested Concats, and cancels a Concat against a Split, Slice or Gather on the same axis.",
      .details =
          "A Concat of all pieces of a Split, in order, reads the Split's input. A Split that cuts a Concat where its "
          "inputs meet gives those inputs, and a Slice or Gather that lies within one input reads it directly. An "
          "inner Concat that has other readers stays.",
      .example = R"(g (float[N,2] a, float[N,3] b, float[N,4] c) => (float[N,9] y) {
        ab = Concat<axis = 1>(a, b)
        y = Concat<axis = -1>(ab, c)
      })",
      .create = from_patterns({
          {"nested_concat", {Op::Concat}, flatten_nest},
          {"concat_of_split", {Op::Concat}, rejoin_split},
          {"split_of_concat", {Op::Split}, undo_by_split},
          {"section_of_concat", {Op::Slice, Op::Gather}, read_one_input},
      }),
  };
}

}  // namespace onnxmill::passes
