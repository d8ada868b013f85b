// Operators that cut tensors up, join them, or reduce their axes.
#include <algorithm>
#include <numeric>

#include "analysis/inference.h"
#include "analysis/polynomial.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

std::optional<int64_t> axis_of(const Inference& inference, const Dims& shape) {
  return normalize_axis(schema::int_attribute(inference.node, "axis"), std::ssize(shape));
}

/// The listed axes counted from the front, or without a list the first `count`.
std::optional<Ints> axes_or_first(const Inference& inference, size_t count, int64_t rank) {
  std::optional<Ints> axes = inference.numbers("axes");
  if (axes && axes->empty()) {
    axes->resize(count);
    std::ranges::iota(*axes, 0);
  }
  return axes && axes->size() == count ? normalize_axes(*axes, rank) : std::nullopt;
}

bool is_known_list(const Fact* fact) { return fact->contents && fact->rank() == 1; }

// Most shape arithmetic is these two cases of Gather and Concat, and they need no evaluator.
bool pick_from_list(Inference& inference) {
  const auto& indices = inference.input(1).contents;
  if (!is_known_list(&inference.input()) || !indices || inference.input(1).element == ElementType::Bool) return false;
  const Dims& list = *inference.input().contents;
  PartialDims picked;
  picked.reserve(indices->size());
  for (const Dim index : *indices) {
    const auto position = index.is_number() ? normalize_axis(*index.number(), std::ssize(list)) : std::nullopt;
    if (!position) return false;
    picked.emplace_back(list[*position]);
  }
  inference.output().contents = std::move(picked);
  return true;
}

bool join_lists(Inference& inference) {
  if (!std::ranges::all_of(inference.inputs, is_known_list)) return false;
  PartialDims& joined = inference.output().contents.emplace();
  joined.reserve(inference.inputs.size());
  for (const Fact* input : inference.inputs)
    joined.insert(joined.end(), input->contents->begin(), input->contents->end());
  return true;
}

void infer_gather(Inference& inference) {
  const auto& data = inference.input().shape;
  const auto& indices = inference.input(1).shape;
  const auto axis = data ? axis_of(inference, *data) : std::nullopt;
  if (!axis || !indices) return;
  PartialDims& shape = inference.output().shape.emplace(partial(*data));
  shape.insert(shape.erase(shape.begin() + *axis), indices->begin(), indices->end());
  if (!pick_from_list(inference)) move_contents(inference, 1);
}

// The other axes are equal in all inputs, except that ONNX Runtime passes over an empty one, and people rely on that to
// feed a cache of any batch size at the first step. So an input that may have no length proves nothing.
void infer_concat(Inference& inference) {
  const Dims* reference = nullptr;
  std::optional<int64_t> axis;
  bool reference_has_length = false;
  std::optional<Dim> length = 0;
  for (const Fact* input : inference.inputs) {
    if (!input->shape) {
      length.reset();
      continue;
    }
    const Dims& dims = *input->shape;
    if (!reference) axis = axis_of(inference, dims);
    if (!axis || (reference && dims.size() != reference->size())) return;
    if (length) length = add(*length, dims[*axis]);
    const bool has_length = proven_positive(dims[*axis]);
    for (int64_t other = 0; has_length && reference_has_length && other < std::ssize(dims); ++other) {
      if (other != *axis) inference.require_equal(dims[other], (*reference)[other]);
    }
    if (reference_has_length) continue;
    reference = &dims;
    reference_has_length = has_length;
  }
  if (!reference) return;
  PartialDims shape = partial(*reference);
  for (const Fact* input : inference.inputs) {
    for (size_t other = 0; input->shape && other < shape.size(); ++other) {
      if ((*input->shape)[other].is_number() && !shape[other]->is_number()) shape[other] = (*input->shape)[other];
    }
  }
  // Past the batch, an empty input does have the sizes that it declares.
  for (int64_t other = 1; reference_has_length && other < std::ssize(shape); ++other) {
    if (other != *axis) inference.require_equal((*reference)[other], shape[other]);
  }
  shape[*axis] = length;
  inference.output().shape = std::move(shape);
  if (!join_lists(inference)) move_contents(inference, inference.inputs.size());
}

/// A start or an end, counted from the front and clamped to [low, high].
std::optional<Dim> slice_bound(Dim bound, Dim size, Dim low, Dim high) {
  if (bound.number() >= kMaxDimension) return high;
  if (bound.is_number() && bound.number() < -kMaxDimension) return low;
  if (proven_at_most(0, bound)) return minimum(bound, high);
  if (!proven_less(bound, 0)) return std::nullopt;
  return add(size, bound).and_then([&](Dim from_front) { return maximum(from_front, low); });
}

std::optional<Dim> slice_length(Dim size, Dim start, Dim end, int64_t step) {
  if (step == 0 || step == INT64_MIN) return std::nullopt;
  if (step > 0) {
    const auto first = slice_bound(start, size, 0, size);
    const auto last = slice_bound(end, size, 0, size);
    return first && last ? count_steps(subtract(*last, *first), step) : std::nullopt;
  }
  // Going backwards, ONNX Runtime departs from the standard at a huge end, and the standard is silent on an empty axis.
  const auto top = subtract(size, 1);
  if (!top || end.number() >= INT32_MAX) return std::nullopt;
  if ((start == -1 || start.number() >= kMaxDimension) && end.is_number() && end.number() < -kMaxDimension) {
    return count_steps(size, -step);
  }
  const auto first = proven_positive(size) ? slice_bound(start, size, 0, *top) : std::nullopt;
  const auto last = slice_bound(end, size, -1, *top);
  return first && last ? count_steps(subtract(*first, *last), -step) : std::nullopt;
}

void infer_slice(Inference& inference) {
  const auto& data = inference.input().shape;
  if (!data) return;
  PartialDims& shape = inference.output().shape.emplace(data->size());
  const auto starts = inference.operand("starts");
  const auto ends = inference.operand("ends");
  const auto steps = inference.numbers("steps");
  const auto listed = inference.numbers("axes");
  if (!listed || (listed->empty() && !starts)) return;
  const size_t count = listed->empty() ? starts->size() : listed->size();
  const auto axes = axes_or_first(inference, count, std::ssize(*data));
  if (!axes) return;
  const bool known = starts && ends && steps && starts->size() == count && ends->size() == count &&
                     (steps->empty() || steps->size() == count);
  shape = partial(*data);
  for (size_t index = 0; index < count; ++index) {
    const int64_t axis = (*axes)[index];
    const int64_t step = known && !steps->empty() ? (*steps)[index] : 1;
    shape[axis] = known ? slice_length((*data)[axis], (*starts)[index], (*ends)[index], step) : std::nullopt;
  }
  move_contents(inference, 1);
}

PartialDims split_sizes(const Inference& inference, Dim total) {
  const auto parts = std::ssize(inference.outputs);
  const auto given = inference.operand("split");
  if (!given || !given->empty()) return given && std::ssize(*given) == parts ? partial(*given) : PartialDims(parts);
  if (!inference.node.attribute("num_outputs")) return PartialDims(parts, divide_floor(total, parts));
  PartialDims sizes(parts, count_steps(total, parts));
  sizes.back() = sizes.back().and_then([&](Dim size) { return multiply(size, parts - 1); }).and_then([&](Dim taken) {
    return subtract(total, taken);
  });
  return sizes;
}

void infer_split(Inference& inference) {
  const auto& data = inference.input().shape;
  const auto axis = data ? axis_of(inference, *data) : std::nullopt;
  if (!axis) return;
  const PartialDims sizes = split_sizes(inference, (*data)[*axis]);
  for (size_t index = 0; index < sizes.size(); ++index) {
    inference.outputs[index].shape.emplace(partial(*data))[*axis] = sizes[index];
  }
  move_contents(inference, 1);
}

void infer_pad(Inference& inference) {
  const auto& data = inference.input().shape;
  if (!data) return;
  PartialDims& shape = inference.output().shape.emplace(data->size());
  const auto pads = inference.operand("pads");
  if (!pads || pads->size() % 2 != 0) return;
  const size_t count = pads->size() / 2;
  const auto axes = axes_or_first(inference, count, std::ssize(*data));
  if (!axes) return;
  shape = partial(*data);
  for (size_t index = 0; index < count; ++index) {
    const int64_t axis = (*axes)[index];
    shape[axis] =
        add((*pads)[index], (*pads)[index + count]).and_then([&](Dim both) { return add((*data)[axis], both); });
  }
}

void infer_reduction(Inference& inference) {
  const Node& node = inference.node;
  const Fact& input = inference.input();
  if (!input.shape) return;
  const bool keeps_dims = schema::int_attribute(node, "keepdims") != 0;
  const auto axes = inference.numbers("axes").and_then(
      [&](const Ints& given) { return normalize_axes(given, std::ssize(*input.shape)); });
  if (!axes) {
    if (keeps_dims) inference.output().shape.emplace(input.shape->size());
    return;
  }
  const bool reduces_all = axes->empty() && schema::int_attribute(node, "noop_with_empty_axes") == 0;
  PartialDims& shape = inference.output().shape.emplace();
  for (int64_t axis = 0; axis < std::ssize(*input.shape); ++axis) {
    const bool reduced = reduces_all || std::ranges::contains(*axes, axis);
    if (!reduced || keeps_dims) shape.emplace_back(reduced ? 1 : (*input.shape)[axis]);
  }
  if (node.is(Op::ReduceProd) && input.contents && input.rank() == 1 && (reduces_all || !axes->empty())) {
    inference.output().contents = PartialDims{product(*input.contents)};
  }
}

}  // namespace

bool infer_indexing(Inference& inference) {
  using enum Op;
  switch (inference.node.op()) {
    case Gather: infer_gather(inference); return true;
    case Concat: infer_concat(inference); return true;
    case Slice: infer_slice(inference); return true;
    case Split: infer_split(inference); return true;
    case Pad: infer_pad(inference); return true;
    default:
      if (!has(inference.node, Trait::Reduces)) return false;
      infer_reduction(inference);
      return true;
  }
}

}  // namespace onnxmill
