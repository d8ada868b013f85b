#include "passes/simplify/slicing.h"

#include <algorithm>

#include "analysis/constants.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

int64_t clamp_position(int64_t position, int64_t length) {
  return std::clamp<int64_t>(position < 0 ? position + length : position, 0, length);
}

std::optional<Section> section_of_slice(const Node& slice, Rewriter& rewriter) {
  const auto ranges = slice_ranges(slice, rewriter);
  if (!ranges || ranges->size() != 1 || ranges->front().step != 1) return std::nullopt;
  const auto length = rewriter.fact(slice.input(0)).size(ranges->front().axis);
  if (!length) return std::nullopt;
  const SliceRange range = ranges->front().clamped(*length);
  if (range.start == range.end) return std::nullopt;
  return Section{.axis = range.axis, .start = range.start, .end = range.end};
}

std::optional<Section> section_of_gather(const Node& gather, Rewriter& rewriter) {
  const auto tensor = constant_of(gather.input(1));
  if (!tensor || tensor->rank() > 1 || tensor->count() == 0 || tensor->byte_size() > Tensor::kSmallBytes) {
    return std::nullopt;
  }
  const Fact& input = rewriter.fact(gather.input(0));
  const auto axis = normalize_axis(schema::int_attribute(gather, "axis"), input.rank().value_or(0));
  const auto length = axis ? input.size(*axis) : std::nullopt;
  const auto indices = constant_ints(gather.input(1));
  const auto start = length && indices ? normalize_axis(indices->front(), *length) : std::nullopt;
  if (!start) return std::nullopt;
  int64_t end = *start;
  for (const int64_t index : *indices) {
    if (normalize_axis(index, *length) != end++) return std::nullopt;
  }
  return Section{.axis = *axis, .start = *start, .end = end, .drops_axis = tensor->rank() == 0};
}

}  // namespace

SliceRange SliceRange::clamped(int64_t length) const {
  const int64_t first = clamp_position(start, length);
  return {.axis = axis, .start = first, .end = std::max(first, clamp_position(end, length)), .step = step};
}

std::optional<SliceRanges> slice_ranges(const Node& slice, Rewriter& rewriter) {
  const auto starts = ints_operand(slice, "starts");
  const auto ends = ints_operand(slice, "ends");
  auto axes = ints_operand(slice, "axes");
  const auto steps = ints_operand(slice, "steps");
  if (!starts || !ends || !axes || !steps) return std::nullopt;
  const size_t count = starts->size();
  if (axes->empty()) {
    for (int64_t axis = 0; axis < std::ssize(*starts); ++axis) axes->push_back(axis);
  }
  const Fact& input = rewriter.fact(slice.input(0));
  if (const auto rank = input.rank()) axes = normalize_axes(*axes, *rank);
  if (!axes || axes->size() != count || ends->size() != count) return std::nullopt;
  if ((!steps->empty() && steps->size() != count) || std::ranges::contains(*steps, 0)) return std::nullopt;

  SliceRanges ranges;
  for (size_t i = 0; i < count; ++i) {
    const SliceRange range{(*axes)[i], (*starts)[i], (*ends)[i], steps->empty() ? 1 : (*steps)[i]};
    const auto length = input.size(range.axis);
    const bool covers = length && range.step == 1 && range.clamped(*length).start == 0 && range.end >= *length;
    if (!range.takes_all() && !covers) ranges.push_back(range);
  }
  return ranges;
}

std::optional<Section> section_of(const Node& node, Rewriter& rewriter) {
  if (node.is(Op::Slice)) return section_of_slice(node, rewriter);
  return node.is(Op::Gather) ? section_of_gather(node, rewriter) : std::nullopt;
}

Value* emit_slice(Value* input, const SliceRanges& ranges, Rewriter& rewriter) {
  if (ranges.empty()) return input;
  const auto column = [&](int64_t SliceRange::* member) {
    Ints values;
    for (const SliceRange& range : ranges) values.push_back(range.*member);
    return values;
  };
  Rewriter::IntsOperands operands{
      {"starts", column(&SliceRange::start)}, {"ends", column(&SliceRange::end)}, {"axes", column(&SliceRange::axis)}};
  if (std::ranges::any_of(ranges, [](const SliceRange& range) { return range.step != 1; })) {
    operands.emplace_back("steps", column(&SliceRange::step));
  }
  return rewriter.emit_with(Op::Slice, input, operands).output();
}

Value* emit_pick(Value* input, int64_t axis, int64_t index, Rewriter& rewriter) {
  return rewriter.emit(Op::Gather, {input, rewriter.constant(Tensor::scalar(index))}, {{"axis", axis}});
}

Node& emit_split(Value* input, int64_t axis, const Ints& sizes, Rewriter& rewriter) {
  return rewriter.emit_with(Op::Split, input, {{"split", sizes}}, {{"axis", axis}}, sizes.size());
}

bool same_axis(int64_t a, int64_t b, const Fact& tensor) {
  const auto first = normalize_axis(a, tensor.rank().value_or(0));
  return a == b || (first && first == normalize_axis(b, tensor.rank().value_or(0)));
}

}  // namespace onnxmill::passes
