// GridSample of two-dimensional images.
#include "passes/lower/lowerings.h"
#include "schema/attributes.h"

namespace onnxmill::lower {
namespace {

// One of the rows or columns that each sample reads. All are shaped [batch, 1, samples].
struct Tap {
  Value* index;
  Value* weight;  ///< Null for 1.
  Value* inside;  ///< Null if the padding never gives 0.
};

// Finds the taps along one axis of the image.
class AxisSampler {
 public:
  AxisSampler(Builder& build, const Node& node, ElementType type, int64_t axis)
      : build_(build),
        mode_(schema::string_attribute(node, "mode")),
        padding_(schema::string_attribute(node, "padding_mode")),
        type_(type),
        aligns_corners_(schema::int_attribute(node, "align_corners") != 0),
        length_(build.folded(build.cast(build.size(node.input(0), axis), type))),
        last_(build.folded(build.sub(length_, number(1)))) {}

  std::vector<Tap> taps(Value* normalized) const {
    Value* scaled = build_.mul(build_.add(normalized, number(1)), aligns_corners_ ? last_ : length_);
    Value* position = build_.div(aligns_corners_ ? scaled : build_.sub(scaled, number(1)), number(2));
    if (mode_ == "nearest") return {tap(build_.emit(Op::Round, {position}), nullptr)};

    const bool is_cubic = mode_.ends_with("cubic");
    Value* floor = build_.emit(Op::Floor, {position});
    std::vector<Tap> found;
    for (const int64_t offset : is_cubic ? Ints{-1, 0, 1, 2} : Ints{0, 1}) {
      Value* pixel = offset == 0 ? floor : build_.add(floor, number(static_cast<double>(offset)));
      Value* distance = offset <= 0 ? build_.sub(position, pixel) : build_.sub(pixel, position);
      found.push_back(
          tap(pixel, is_cubic ? cubic_weight(distance, offset == 0 || offset == 1) : build_.sub(number(1), distance)));
    }
    return found;
  }

 private:
  Value* number(double value) const { return build_.number(type_, value); }

  // The convolution kernel of Keys, with a = -0.75, by Horner's rule.
  Value* cubic_weight(Value* distance, bool is_near) const {
    const std::vector<double> coefficients =
        is_near ? std::vector{1.25, -2.25, 0.0, 1.0} : std::vector{-0.75, 3.75, -6.0, 3.0};
    Value* weight = nullptr;
    for (const double coefficient : coefficients) {
      weight = weight ? build_.add(build_.mul(weight, distance), number(coefficient)) : number(coefficient);
    }
    return weight;
  }

  // The mirrors stand on the outer pixels if corners are aligned, and else at their outer edges.
  Value* reflected(Value* pixel) const {
    Value* period =
        build_.folded(build_.emit(Op::Max, {build_.mul(aligns_corners_ ? last_ : length_, number(2)), number(1)}));
    Value* phase = build_.sub(pixel, build_.mul(build_.emit(Op::Floor, {build_.div(pixel, period)}), period));
    return build_.emit(Op::Min, {phase, build_.sub(aligns_corners_ ? period : build_.sub(period, number(1)), phase)});
  }

  Tap tap(Value* pixel, Value* weight) const {
    Value* nearest = build_.emit(Op::Clip, {padding_ == "reflection" ? reflected(pixel) : pixel, number(0), last_});
    // A NaN passes the Clip, and must not become an index out of range.
    Value* index = build_.where(build_.emit(Op::IsNaN, {nearest}), number(0), nearest);
    return {build_.cast(index, ElementType::Int64), weight,
            padding_ == "zeros" ? build_.emit(Op::Equal, {nearest, pixel}) : nullptr};
  }

  Builder& build_;
  std::string_view mode_;
  std::string_view padding_;
  ElementType type_;
  bool aligns_corners_;
  Value* length_;
  Value* last_;
};

}  // namespace

// A weighted sum of the pixels that GatherElements picks from the flattened image.
Values grid_sample(Builder& build, const Node& node) {
  const ElementType given = build.element(node.input(0));
  if (!is_floating(given)) throw Unsupported("it can be spelled out only for floating-point images");
  if (schema::string_attribute(node, "mode").ends_with("cubic") &&
      schema::string_attribute(node, "padding_mode") == "border") {
    throw Unsupported("runtimes disagree on bicubic sampling beyond the border");
  }
  if (node.opset() >= 20 && build.rank(node.input(build.fact(node.input(0)).shape ? 0 : 1)) != 4) {
    throw Unsupported("it can be spelled out only for two-dimensional images");
  }
  const ElementType type = given == ElementType::Float64 ? given : ElementType::Float32;
  const auto size = [&](size_t input, int64_t axis) {
    return build.unsqueeze(build.size(node.input(input), axis), {0});
  };
  const auto shape = [&](const Values& sizes) { return build.folded(build.concat(sizes)); };
  Value* batch = size(0, 0);
  Value* channels = size(0, 1);
  Value* width = build.folded(size(0, 3));
  Value* image =
      build.reshape_exactly(build.cast(node.input(0), type), shape({batch, channels, build.mul(size(0, 2), width)}));
  const auto taps = [&](int64_t axis) {
    Value* coordinates = build.gather(build.cast(node.input(1), type), build.integer(3 - axis), 3);
    return AxisSampler(build, node, type, axis).taps(build.unsqueeze(build.emit(Op::Flatten, {coordinates}), {1}));
  };

  const std::vector<Tap> rows = taps(2);
  const std::vector<Tap> columns = taps(3);
  Value* per_channel = shape({build.list({1}), channels, build.list({1})});
  Value* sum = nullptr;
  for (const Tap& row : rows) {
    Value* row_start = build.mul(row.index, width);
    for (const Tap& column : columns) {
      Value* offsets = build.emit(Op::Expand, {build.add(row_start, column.index), per_channel});
      Value* term = build.emit(Op::GatherElements, {image, offsets}, {{"axis", int64_t{2}}});
      if (row.inside) {
        Value* inside = build.emit(Op::And, {row.inside, column.inside});
        term = build.where(inside, term, build.number(type, 0));
      }
      if (row.weight) term = build.mul(term, build.mul(row.weight, column.weight));
      sum = sum ? build.add(sum, term) : term;
    }
  }
  return {build.cast(build.reshape_exactly(sum, shape({batch, channels, size(1, 1), size(1, 2)})), given)};
}

}  // namespace onnxmill::lower
