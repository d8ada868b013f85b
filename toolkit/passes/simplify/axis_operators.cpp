#include "passes/simplify/axis_operators.h"

#include "analysis/constants.h"
#include "passes/simplify/permutation.h"
#include "passes/simplify/reductions.h"
#include "passes/simplify/slicing.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

constexpr int kSingleAxisSoftmaxOpset = 13;

std::optional<int64_t> only_axis(const Node& node, int64_t rank) {
  return normalize_axis(schema::int_attribute(node, "axis"), rank);
}

Value* emit_transposed_pad(const Node& pad, Value* input, const Ints& perm, Rewriter& rewriter) {
  const Ints pads = *ints_operand(pad, "pads");
  Ints moved = compose(pads, perm);
  for (const int64_t axis : perm) moved.push_back(pads[perm.size() + axis]);
  Node& result = rewriter.emit_with(Op::Pad, input, {{"pads", moved}}, attributes_except(pad, "pads"));
  if (pad.input(2)) rewriter.set_input(result, 2, pad.input(2));
  return result.output();
}

}  // namespace

bool has_movable_axes(const Node& node, Rewriter& rewriter) {
  const auto rank = [&] { return rewriter.fact(node.input(0)).rank().value_or(0); };
  // A sum is rounded differently when its terms lie in another order.
  const auto may_sum_anew = [&] { return !rewriter.last_bit_matters(node.output()); };
  switch (node.op()) {
    case Op::Concat: return only_axis(node, rank()).has_value();
    case Op::Pad: return !node.input(3) && std::ssize(ints_operand(node, "pads").value_or(Ints(1))) == 2 * rank();
    case Op::Slice: return rank() > 0 && slice_ranges(node, rewriter);
    case Op::LogSoftmax:
    case Op::Softmax: return node.opset() >= kSingleAxisSoftmaxOpset && only_axis(node, rank()) && may_sum_anew();
    default: return is_reduction(node) && keeps_reduced_axes(node) && listed_axes(node, rewriter) && may_sum_anew();
  }
}

Value* emit_for_transposed(const Node& node, const std::vector<Value*>& inputs, const Ints& perm, Rewriter& rewriter) {
  const Ints new_axis = inverse(perm);
  if (node.is(Op::Pad)) return emit_transposed_pad(node, inputs.front(), perm, rewriter);
  if (node.is(Op::Slice)) {
    SliceRanges ranges = *slice_ranges(node, rewriter);
    for (SliceRange& range : ranges) range.axis = new_axis[range.axis];
    return emit_slice(inputs.front(), ranges, rewriter);
  }
  if (is_reduction(node)) {
    return emit_reduction(node, inputs.front(), compose(new_axis, *listed_axes(node, rewriter)), rewriter);
  }
  return rewriter.emit(node.op(), inputs, {{"axis", new_axis[*only_axis(node, std::ssize(perm))]}});
}

}  // namespace onnxmill::passes
