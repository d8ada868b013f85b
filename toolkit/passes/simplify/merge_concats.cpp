// Before:  t = Concat(a, b)   y = Concat(t, c)       a, b = Split(x)   y = Concat(a, b)      y = Slice(Concat(a, b))
// After:   y = Concat(a, b, c)                       y = x                                   y = b
//
// Declines if the axes are not proven the same, if the inner Concat has other readers, or if a cut is not proven to
// fall where the inputs meet.

#include <algorithm>
#include <numeric>
#include <ranges>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/numbers.h"
#include "passes/pass.h"
#include "passes/simplify/reshaping.h"
#include "passes/simplify/slicing.h"
#include "rewrite/any_operator.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

int64_t axis_of(const Node& node) { return schema::int_attribute(node, "axis"); }

bool works_on_axis(const Node* node, int64_t axis, Rewriter& rewriter) {
  return node && same_axis(axis_of(*node), axis, rewriter.fact(node->input(0)));
}

/// The Concat that produces `value` if `outer` can take over its inputs, or null.
const Node* nested_concat(const Value* value, const Node& outer, Rewriter& rewriter) {
  const Node* inner = sole_producer(value, Op::Concat);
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
  if (!std::ranges::equal(concat->inputs(), split.outputs(), same_length)) return false;
  rewriter.replace_outputs(split, concat->inputs());
  return true;
}

/// Takes a section that lies within one input from that input.
bool read_one_input(Node& cut, Rewriter& rewriter) {
  const Node* concat = producer(cut.input(0), Op::Concat);
  const auto section = concat && !feeds_quantize(cut) ? section_of(cut, rewriter) : std::nullopt;
  if (!section || !works_on_axis(concat, section->axis, rewriter)) return false;
  int64_t offset = 0;
  for (Value* part : concat->inputs()) {
    const auto length = static_dim(rewriter.fact(part), section->axis);
    if (!length || section->start < offset) return false;
    const SliceRange range{.axis = section->axis, .start = section->start - offset, .end = section->end - offset};
    offset += *length;
    if (section->end > offset) continue;
    if (section->drops_axis) {
      rewriter.replace(cut.output(), emit_pick(part, range.axis, range.start, rewriter));
    } else {
      rewriter.replace(cut.output(), range.end - range.start == length ? part : emit_slice(part, {range}, rewriter));
    }
    return true;
  }
  return false;
}

bool moves_elements(const Node& node) {
  const bool is_movement = is_reshaping(&node) || node.is(Op::Slice) || node.is(Op::Transpose) || node.is(Op::Gather);
  return is_movement &&
         std::ranges::all_of(node.inputs().subspan(1), [](const Value* input) { return !input || is_constant(input); });
}

/// One element of a short vector: a whole input of a Concat, or a piece of a longer one that is constant.
struct Element {
  Value* part;
  std::optional<Tensor> constant;
};

std::optional<std::vector<Element>> elements_of(const Node& concat, Rewriter& rewriter) {
  std::vector<Element> elements;
  for (Value* part : concat.inputs()) {
    const Fact& fact = rewriter.fact(part);
    const auto length = fact.rank() == 1 ? static_dim(fact, 0) : std::nullopt;
    if (!length || (length != 1 && !is_constant(part)) || *length > Fact::kMaxContents - std::ssize(elements))
      return std::nullopt;
    for (int64_t index = 0; index < *length; ++index) {
      auto piece = length == 1 ? std::nullopt : eval::apply(Op::Gather, {*constant_of(part), Tensor::list({index})});
      if (length != 1 && !piece) return std::nullopt;
      elements.push_back({part, std::move(piece)});
    }
  }
  return elements;
}

/// Where each element of the last result came from, found by running the nodes on the positions themselves.
std::optional<Ints> trace(std::span<const Node* const> last_to_first, int64_t count) {
  Ints numbering(count);
  std::ranges::iota(numbering, 0);
  Tensor positions = Tensor::list(numbering);
  for (const Node* node : std::views::reverse(last_to_first)) {
    const auto results = eval::evaluate(
        *node, [&](const Value& value) { return &value == node->input(0) ? positions : constant_of(&value); });
    if (!results || !results->front() || results->front()->count() > Fact::kMaxContents) return std::nullopt;
    positions = *results->front();
  }
  return positions.rank() == 1 && positions.count() > 0 ? to_ints(positions) : std::nullopt;
}

/// PyTorch lists pads in another order than ONNX, and exports four nodes that reorder them.
bool concatenate_in_final_order(Node& last, Rewriter& rewriter) {
  constexpr size_t kMaxSteps = 8;
  std::vector<const Node*> steps;
  const Node* node = &last;
  for (; node && moves_elements(*node) && steps.size() < kMaxSteps; node = sole_producer(node->input(0)))
    steps.push_back(node);
  const auto elements = node && node->is(Op::Concat) ? elements_of(*node, rewriter) : std::nullopt;
  const auto positions = elements ? trace(steps, std::ssize(*elements)) : std::nullopt;
  if (!positions) return false;
  std::vector<Value*> parts;
  for (const int64_t position : *positions) {
    const Element& element = (*elements)[position];
    parts.push_back(element.constant ? rewriter.constant(*element.constant) : element.part);
  }
  rewriter.replace(last.output(), rewriter.emit(Op::Concat, parts, {{"axis", int64_t{0}}}));
  return true;
}

}  // namespace

PassRecord merge_concats() {
  return {
      .name = "merge_concats",
      .summary = "Flattens nested Concats, and cancels a Concat against a Split, Slice or Gather on the same axis.",
      .details =
          "A Concat of all pieces of a Split, in order, reads the Split's input. A Split that cuts a Concat where its "
          "inputs meet gives those inputs, and a Slice or Gather that lies within one input reads it directly. A short "
          "vector that is joined from single elements and then reordered is joined in its final order. An inner Concat "
          "that has other readers stays.",
      .example = R"(g (float[N,2] a, float[N,3] b, float[N,4] c) => (float[N,9] y) {
        ab = Concat<axis = 1>(a, b)
        y = Concat<axis = -1>(ab, c)
      })",
      .create = from_patterns({
          {"nested_concat", {Op::Concat}, flatten_nest},
          {"concat_of_split", {Op::Concat}, rejoin_split},
          {"split_of_concat", {Op::Split}, undo_by_split},
          {"section_of_concat", {Op::Slice, Op::Gather}, read_one_input},
          {"reordered_concat", {Op::Gather, Op::Reshape, Op::Slice, Op::Squeeze}, concatenate_in_final_order},
      }),
  };
}

}  // namespace onnxmill::passes
