// Before:  a = Slice(x, [2], [8], axes = [1])   y = Slice(a, [1], [3], axes = [-1])
// After:   y = Slice(x, [3], [5], axes = [1])
//
// Declines where a bound is not constant, where two cuts of one axis depend on a length that is unknown, and where one
// of them runs backwards.

#include <algorithm>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "passes/simplify/reshaping.h"
#include "passes/simplify/slicing.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// Bounds and steps beyond this are left alone, so that no sum or product of them overflows.
constexpr int64_t kMaxBound = int64_t{1} << 30;

bool is_moderate(int64_t number) { return -kMaxBound <= number && number <= kMaxBound; }

bool is_composable(const SliceRange& range) {
  return range.step > 0 && is_moderate(range.step) && is_moderate(range.start) &&
         (is_moderate(range.end) || range.end == kToTheEnd);
}

std::optional<int64_t> composed_end(const SliceRange& first, const SliceRange& second) {
  if (second.end == kToTheEnd) return first.end;
  if (first.end >= 0 && second.end >= 0) return std::min(first.end, first.start + (second.end * first.step));
  if (first.step != 1 || second.end >= 0) return std::nullopt;
  if (first.end == kToTheEnd) return second.end;
  return first.end < 0 ? std::optional(first.end + second.end) : std::nullopt;
}

std::optional<SliceRange> compose_ranges(SliceRange first, SliceRange second, std::optional<int64_t> length) {
  if (length && first.step > 0 && second.step > 0) {
    first = first.clamped(*length);
    second = second.clamped(first.start == first.end ? 0 : ((first.end - first.start - 1) / first.step) + 1);
  }
  if (!is_composable(first) || !is_composable(second) || first.start < 0 || second.start < 0) return std::nullopt;
  const auto end = composed_end(first, second);
  if (!end) return std::nullopt;
  return SliceRange{first.axis, first.start + (second.start * first.step), *end, first.step * second.step};
}

Value* merge_two_slices(Node& second, Rewriter& rewriter) {
  const Node* first = sole_producer(second.input(0), Op::Slice, rewriter);
  if (!first) return nullptr;
  auto ranges = slice_ranges(*first, rewriter);
  const auto further = ranges ? slice_ranges(second, rewriter) : std::nullopt;
  if (!further) return rewriter.decline("a bound is not constant");
  const Fact& input = rewriter.fact(first->input(0));
  for (const SliceRange& range : *further) {
    // With an unknown rank, 1 and -1 may be one axis.
    const auto may_alias = [&](const SliceRange& other) { return (other.axis < 0) != (range.axis < 0); };
    if (std::ranges::any_of(*ranges, may_alias)) return rewriter.decline("the rank is unknown, so two axes may be one");
    const auto earlier = std::ranges::find(*ranges, range.axis, &SliceRange::axis);
    if (earlier == ranges->end()) {
      ranges->push_back(range);
    } else if (const auto both = compose_ranges(*earlier, range, input.size(range.axis))) {
      *earlier = *both;
    } else {
      return rewriter.decline("the two cuts of an axis depend on its length, or run backwards");
    }
  }
  return emit_slice(first->input(0), *ranges, rewriter);
}

/// Whether `reshape` does no more than drop that axis of its input.
bool drops_only(const Node* reshape, int64_t axis, Rewriter& rewriter) {
  std::optional<Dims> shape = is_reshaping(reshape) ? rewriter.fact(reshape->input(0)).shape : std::nullopt;
  if (!shape || axis >= std::ssize(*shape) || (*shape)[axis] != 1) return false;
  shape->erase(shape->begin() + axis);
  return shape == rewriter.fact(reshape->output()).shape;
}

Value* pick_instead_of_squeeze(Node& squeeze, Rewriter& rewriter) {
  const Node* cut = sole_producer(squeeze.input(0));
  const auto section = cut ? section_of(*cut, rewriter) : std::nullopt;
  if (!section || section->drops_axis) return nullptr;
  if (!drops_only(&squeeze, section->axis, rewriter))
    return rewriter.decline("the reshape does more than drop the axis that was cut");
  return emit_pick(cut->input(0), section->axis, section->start, rewriter);
}

/// `unbind` is exported as a Split and a Squeeze for each piece.
bool pick_instead_of_split(Node& split, Rewriter& rewriter) {
  const Fact& input = rewriter.fact(split.input(0));
  const auto axis = normalize_axis(schema::int_attribute(split, "axis"), input.rank().value_or(0));
  if (!axis || input.size(*axis) != std::ssize(split.outputs())) return false;
  if (axis == *input.rank() - 1) return rewriter.decline("Gather would copy the last axis element by element");
  std::vector<Node*> squeezes;
  for (const Value* piece : split.outputs()) {
    Node* squeeze = piece ? piece->only_user() : nullptr;
    if (!drops_only(squeeze, *axis, rewriter) || squeeze->input(0) != piece || &squeeze->graph() != &split.graph())
      return rewriter.decline("a piece is not just squeezed");
    squeezes.push_back(squeeze);
  }
  for (int64_t index = 0; index < std::ssize(squeezes); ++index) {
    rewriter.insert_before(*squeezes[index]);
    rewriter.replace(squeezes[index]->output(), emit_pick(split.input(0), *axis, index, rewriter));
  }
  return true;
}

Value* keep_axis_in_gather(Node& unsqueeze, Rewriter& rewriter) {
  const Node* gather = sole_producer(unsqueeze.input(0), Op::Gather, rewriter);
  const auto index = gather && is_scalar_constant(gather->input(1)) ? constant_ints(gather->input(1)) : std::nullopt;
  const auto axes = index ? ints_operand(unsqueeze, "axes") : std::nullopt;
  if (!axes || axes->size() != 1) return nullptr;
  const int64_t axis = schema::int_attribute(*gather, "axis");
  if (!same_axis(axes->front(), axis, rewriter.fact(gather->input(0))))
    return rewriter.decline("another axis is put back");
  Value* indices = rewriter.constant(Tensor::list(*index));
  return rewriter.emit(Op::Gather, {gather->input(0), indices}, {{"axis", axis}});
}

}  // namespace

PassRecord merge_slices() {
  return {
      .summary = "Merges a Slice with the Slice, Squeeze or Unsqueeze that follows it.",
      .details =
          "Two Slices with constant bounds become one, on different axes or on the same. A piece of length 1 that is "
          "then squeezed, whether a Slice, Gather or Split cut it, becomes a Gather with a scalar index, and such a "
          "Gather absorbs an Unsqueeze that puts the axis back.",
      .example = R"(g (float[N,10] x) => (float[N,2] y)
          <int64[1] one = {1}, int64[1] two = {2}, int64[1] three = {3}, int64[1] eight = {8}> {
        middle = Slice(x, two, eight, one)
        y = Slice(middle, one, three, one)
      })",
      .create = from_patterns({
          {"slice_pair", {Op::Slice}, merge_two_slices},
          {"squeezed_slice", {Op::Squeeze, Op::Reshape, Op::Flatten}, pick_instead_of_squeeze},
          {"squeezed_split", {Op::Split}, pick_instead_of_split},
          {"unsqueezed_gather", {Op::Unsqueeze}, keep_axis_in_gather},
      }),
  };
}

}  // namespace onnxmill::passes
