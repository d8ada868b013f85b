// Operators that read a shape, or make a tensor of a given one.
#include <algorithm>

#include "analysis/inference.h"
#include "ir/limits.h"
#include "ir/numbers.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

/// The elements of a one-dimensional input that holds a shape, as far as they are known.
std::optional<PartialDims> listed_dims(const Fact& list) {
  if (list.contents) return partial(*list.contents);
  const auto length = list.rank() == 1 ? list.shape->front().number() : std::nullopt;
  return length && *length <= kMaxRank ? std::optional(PartialDims(*length)) : std::nullopt;
}

void keep_contents(Inference& inference) {
  inference.output().contents = inference.input().contents.transform(partial);
}

void infer_shape(Inference& inference) {
  const auto& shape = inference.input().shape;
  inference.output().shape = PartialDims(1);
  if (!shape) return;
  const int64_t rank = std::ssize(*shape);
  const auto clamped = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = clamped(schema::int_attribute(inference.node, "start"));
  const int64_t end = std::max(start, clamped(schema::int_attribute(inference.node, "end", rank)));
  inference.output().shape = PartialDims{end - start};
  inference.output().contents = partial(std::span(*shape).subspan(start, end - start));
}

void infer_size(Inference& inference) {
  inference.output().shape.emplace();
  if (const auto& shape = inference.input().shape) inference.output().contents = PartialDims{product(*shape)};
}

/// Unless `allowzero` is set, a target of 0 copies the input's dimension, and so does a computed one that turns out 0.
/// Whether the result has `target[axis]` there all the same.
bool survives_being_zero(Inference& inference, const PartialDims& target, size_t axis) {
  const Dim wanted = *target[axis];
  const Fact& input = inference.input();
  if (proven_positive(wanted)) return true;
  if (!proven_at_most(0, wanted) || !input.shape) return false;
  // There is nothing to copy, which is an error; or what is copied is 0 as well.
  if (axis >= input.shape->size() || divide_exactly((*input.shape)[axis], wanted)) return true;
  // If the input is empty too, copying anything but 0 is an error, provided that no other dimension makes up for it.
  const auto count = product(*input.shape);
  for (size_t other = 0; other < target.size(); ++other) {
    if (other != axis && (!target[other] || !proven_positive(*target[other]))) {
      inference.wants_positive = true;
      return false;
    }
  }
  return count && divide_exactly(*count, wanted);
}

void infer_reshape(Inference& inference) {
  const Fact& input = inference.input();
  const auto target = listed_dims(inference.input(1));
  keep_contents(inference);
  if (!target) return;
  const bool zero_copies = schema::int_attribute(inference.node, "allowzero") == 0;
  PartialDims& shape = inference.output().shape.emplace(target->size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const std::optional<Dim> wanted = (*target)[axis];
    if (!wanted) continue;
    if (zero_copies && *wanted == 0) {
      shape[axis] = input.dim(static_cast<int64_t>(axis));
    } else if (zero_copies ? survives_being_zero(inference, *target, axis) : proven_at_most(0, *wanted)) {
      shape[axis] = wanted;
    }
  }

  // Beside a -1 no dimension may be 0.
  const bool has_wildcard = std::ranges::contains(*target, Dim(-1));
  Dims known;
  known.reserve(shape.size());
  for (const std::optional<Dim>& dim : shape) {
    if (dim) known.push_back(*dim);
  }
  if (has_wildcard) inference.positive = known;
  if (known.size() + 1 < shape.size() || !input.shape) return;
  const auto count = product(*input.shape);
  const auto others = product(known);
  if (!count || !others) return;
  if (known.size() == shape.size()) {
    // A constant target is a size that an export built in by accident, which `set_input_shapes` has to see.
    if (!others->is_number()) inference.require_equal(count, others);
  } else if (has_wildcard || proven_positive(*others)) {
    // The one dimension that is left follows from the element count.
    std::optional<Dim>& left = *std::ranges::find(shape, std::optional<Dim>());
    left = divide_exactly(*count, *others).or_else([&] { return divide_floor(*count, *others); });
    inference.wants_positive |= !left;
    if (left) inference.require_equal(count, multiply(*left, *others));
  } else {
    inference.wants_positive = true;
  }
}

void infer_flatten(Inference& inference) {
  keep_contents(inference);
  inference.output().shape = PartialDims(2);
  const auto& shape = inference.input().shape;
  if (!shape) return;
  int64_t axis = schema::int_attribute(inference.node, "axis");
  if (axis < 0) axis += std::ssize(*shape);
  if (axis < 0 || axis > std::ssize(*shape)) return;
  inference.output().shape = {product(std::span(*shape).first(axis)), product(std::span(*shape).subspan(axis))};
}

void infer_squeeze(Inference& inference) {
  keep_contents(inference);
  const auto& shape = inference.input().shape;
  const auto given = inference.numbers("axes");
  const auto axes = shape && given ? normalize_axes(*given, std::ssize(*shape)) : std::nullopt;
  // Runtimes disagree on whether an empty list means every axis or none.
  if (!axes || (axes->empty() && (inference.node.input(1) || inference.node.attribute("axes")))) return;
  PartialDims result;
  for (int64_t axis = 0; axis < std::ssize(*shape); ++axis) {
    const Dim dim = (*shape)[axis];
    if (axes->empty() && dim != 1 && !proven_different(dim, 1)) return;
    if (axes->empty() ? dim != 1 : !std::ranges::contains(*axes, axis)) result.emplace_back(dim);
  }
  inference.output().shape = std::move(result);
}

void infer_unsqueeze(Inference& inference) {
  keep_contents(inference);
  const auto& shape = inference.input().shape;
  const auto given = inference.numbers("axes");
  auto axes = shape && given ? normalize_axes(*given, std::ssize(*shape) + std::ssize(*given)) : std::nullopt;
  if (!axes) return;
  std::ranges::sort(*axes);
  PartialDims& result = inference.output().shape.emplace(partial(*shape));
  for (const int64_t axis : *axes) result.emplace(result.begin() + axis, 1);
}

void infer_expand(Inference& inference) {
  const auto& shape = inference.input().shape;
  const auto target = listed_dims(inference.input(1));
  if (!shape || !target) return;
  inference.output().shape = broadcast_shapes(partial(*shape), *target);
  move_contents(inference, 1);
}

void infer_constant_of_shape(Inference& inference) {
  PartialFact& output = inference.output();
  const Tensor value = schema::attribute<Tensor>(inference.node, "value").value_or(Tensor::scalar(0.0F));
  output.element = value.type();
  output.shape = listed_dims(inference.input());
  const auto count = inference.input().contents.and_then(numbers_of).and_then(element_count);
  if (!count || *count > Fact::kMaxContents || value.count() != 1) return;
  if (const auto fill = to_ints(value)) output.contents = PartialDims(*count, fill->front());
}

void infer_range(Inference& inference) {
  inference.output().shape = PartialDims(1);
  const auto scalar = [&](size_t index) {
    const auto& contents = inference.input(index).contents;
    return contents && contents->size() == 1 ? std::optional(contents->front()) : std::nullopt;
  };
  const auto start = scalar(0);
  const auto limit = scalar(1);
  const auto step = scalar(2).and_then(&Dim::number);
  if (!start || !limit || !step || *step == 0 || *step == INT64_MIN) return;
  const auto length = count_steps(*step > 0 ? subtract(*limit, *start) : subtract(*start, *limit), std::abs(*step));
  inference.output().shape = PartialDims{length};
  const auto count = length.and_then(&Dim::number);
  if (!count || *count > Fact::kMaxContents) return;
  PartialDims& contents = inference.output().contents.emplace();
  for (auto element = start; std::ssize(contents) < *count; element = element ? add(*element, *step) : element) {
    contents.push_back(element);
  }
}

void infer_transpose(Inference& inference) {
  const auto& shape = inference.input().shape;
  if (!shape) return;
  PartialDims result(shape->rbegin(), shape->rend());
  if (const auto given = schema::attribute<Ints>(inference.node, "perm")) {
    const auto perm = normalize_axes(*given, std::ssize(*shape));
    if (perm != given || perm->size() != shape->size()) return;
    for (size_t axis = 0; axis < result.size(); ++axis) result[axis] = (*shape)[(*perm)[axis]];
  }
  inference.output().shape = std::move(result);
  move_contents(inference, 1);
}

void infer_tile(Inference& inference) {
  const auto& shape = inference.input().shape;
  if (!shape) return;
  PartialDims& result = inference.output().shape.emplace(shape->size());
  const auto& repeats = inference.input(1).contents;
  if (!repeats || repeats->size() != shape->size()) return;
  for (size_t axis = 0; axis < result.size(); ++axis) result[axis] = multiply((*shape)[axis], (*repeats)[axis]);
  move_contents(inference, 1);
}

}  // namespace

std::optional<Dim> count_steps(std::optional<Dim> distance, int64_t step) {
  return distance.and_then([](Dim dim) { return maximum(dim, 0); })
      .and_then([&](Dim dim) { return add(dim, step - 1); })
      .and_then([&](Dim dim) { return divide_floor(dim, step); });
}

bool infer_reshaping(Inference& inference) {
  switch (inference.node.op()) {
    case Op::Shape: infer_shape(inference); return true;
    case Op::Size: infer_size(inference); return true;
    case Op::Reshape: infer_reshape(inference); return true;
    case Op::Flatten: infer_flatten(inference); return true;
    case Op::Squeeze: infer_squeeze(inference); return true;
    case Op::Unsqueeze: infer_unsqueeze(inference); return true;
    case Op::Expand: infer_expand(inference); return true;
    case Op::ConstantOfShape: infer_constant_of_shape(inference); return true;
    case Op::Range: infer_range(inference); return true;
    case Op::Transpose: infer_transpose(inference); return true;
    case Op::Tile: infer_tile(inference); return true;
    default: return false;
  }
}

}  // namespace onnxmill
