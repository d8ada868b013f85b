// GridSample.
#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

void drop_bi_from_mode(Site& site) {
  const std::string mode = site.string_attribute("mode");
  if (site.node().attribute("mode") && mode.starts_with("bi")) site.set_attribute("mode", mode.substr(2));
}

void add_bi_to_mode(Site& site) {
  if (site.rank(site.fact(site.input()).shape ? site.input() : site.input(1)) != 4) {
    throw Refusal("it samples only two-dimensional images there");
  }
  const std::string mode = site.string_attribute("mode");
  if (site.node().attribute("mode") && (mode == "linear" || mode == "cubic")) site.set_attribute("mode", "bi" + mode);
}

// One of the rows or columns that each sample reads. All are shaped [batch, 1, samples].
struct Tap {
  Value* index;
  Value* weight;  ///< Null for 1.
  Value* inside;  ///< Null if the padding never gives 0.
};

// Finds the taps along one axis of the image.
class AxisSampler {
 public:
  AxisSampler(const Site& site, ElementType type, int64_t axis)
      : site_(site),
        type_(type),
        aligns_corners_(site.int_attribute("align_corners") != 0),
        length_(site.folded(site.cast(site.size(site.input(), axis), type))),
        last_(site.folded(site.sub(length_, number(1)))) {}

  std::vector<Tap> taps(Value* normalized) const {
    Value* scaled = site_.mul(site_.add(normalized, number(1)), aligns_corners_ ? last_ : length_);
    Value* position = site_.div(aligns_corners_ ? scaled : site_.sub(scaled, number(1)), number(2));
    const std::string mode = site_.string_attribute("mode");
    if (mode == "nearest") return {tap(site_.emit(Op::Round, {position}), nullptr)};

    const bool is_cubic = mode == "bicubic";
    Value* floor = site_.emit(Op::Floor, {position});
    std::vector<Tap> found;
    for (const int64_t offset : is_cubic ? Ints{-1, 0, 1, 2} : Ints{0, 1}) {
      Value* pixel = offset == 0 ? floor : site_.add(floor, number(static_cast<double>(offset)));
      Value* distance = offset <= 0 ? site_.sub(position, pixel) : site_.sub(pixel, position);
      found.push_back(
          tap(pixel, is_cubic ? cubic_weight(distance, offset == 0 || offset == 1) : site_.sub(number(1), distance)));
    }
    return found;
  }

 private:
  Value* number(double value) const { return site_.number(type_, value); }

  // The convolution kernel of Keys, with a = -0.75, by Horner's rule.
  Value* cubic_weight(Value* distance, bool is_near) const {
    const std::vector<double> coefficients =
        is_near ? std::vector{1.25, -2.25, 0.0, 1.0} : std::vector{-0.75, 3.75, -6.0, 3.0};
    Value* weight = nullptr;
    for (const double coefficient : coefficients) {
      weight = weight ? site_.add(site_.mul(weight, distance), number(coefficient)) : number(coefficient);
    }
    return weight;
  }

  // The mirrors stand on the outer pixels if corners are aligned, and else at their outer edges.
  Value* reflected(Value* pixel) const {
    Value* period =
        site_.folded(site_.emit(Op::Max, {site_.mul(aligns_corners_ ? last_ : length_, number(2)), number(1)}));
    Value* phase = site_.sub(pixel, site_.mul(site_.emit(Op::Floor, {site_.div(pixel, period)}), period));
    return site_.emit(Op::Min, {phase, site_.sub(aligns_corners_ ? period : site_.sub(period, number(1)), phase)});
  }

  Tap tap(Value* pixel, Value* weight) const {
    const std::string padding = site_.string_attribute("padding_mode");
    Value* nearest = site_.emit(Op::Clip, {padding == "reflection" ? reflected(pixel) : pixel, number(0), last_});
    // A NaN passes the Clip, and must not become an index out of range.
    Value* index = site_.where(site_.emit(Op::IsNaN, {nearest}), number(0), nearest);
    return {site_.cast(index, ElementType::Int64), weight,
            padding == "zeros" ? site_.emit(Op::Equal, {nearest, pixel}) : nullptr};
  }

  const Site& site_;
  ElementType type_;
  bool aligns_corners_;
  Value* length_;
  Value* last_;
};

// A weighted sum of the pixels that GatherElements picks from the flattened image.
void expand_grid_sample(Site& site) {
  const ElementType given = site.element(site.input());
  if (!is_floating(given)) throw Refusal("it can be spelled out only for floating-point images");
  if (site.string_attribute("mode") == "bicubic" && site.string_attribute("padding_mode") == "border") {
    throw Refusal("runtimes disagree on bicubic sampling beyond the border");
  }
  const ElementType type = given == ElementType::Float64 ? given : ElementType::Float32;
  const auto size = [&](size_t input, int64_t axis) { return site.unsqueeze(site.size(site.input(input), axis), {0}); };
  const auto shape = [&](const Values& sizes) { return site.folded(site.concat(sizes)); };
  Value* batch = size(0, 0);
  Value* channels = size(0, 1);
  Value* width = site.folded(size(0, 3));
  Value* image =
      site.reshape_exactly(site.cast(site.input(), type), shape({batch, channels, site.mul(size(0, 2), width)}));
  const auto taps = [&](int64_t axis) {
    Value* coordinates = site.gather(site.cast(site.input(1), type), site.integer(3 - axis), 3);
    return AxisSampler(site, type, axis).taps(site.unsqueeze(site.emit(Op::Flatten, {coordinates}), {1}));
  };

  const std::vector<Tap> rows = taps(2);
  const std::vector<Tap> columns = taps(3);
  Value* per_channel = shape({site.list({1}), channels, site.list({1})});
  Value* sum = nullptr;
  for (const Tap& row : rows) {
    Value* row_start = site.mul(row.index, width);
    for (const Tap& column : columns) {
      Value* offsets = site.emit(Op::Expand, {site.add(row_start, column.index), per_channel});
      Value* term = site.emit(Op::GatherElements, {image, offsets}, {"axis", int64_t{2}});
      if (row.inside) {
        Value* inside = site.emit(Op::And, {row.inside, column.inside});
        term = site.where(inside, term, site.number(type, 0));
      }
      if (row.weight) term = site.mul(term, site.mul(row.weight, column.weight));
      sum = sum ? site.add(sum, term) : term;
    }
  }
  site.replace(site.cast(site.reshape_exactly(sum, shape({batch, channels, size(1, 1), size(1, 2)})), given));
}

constexpr Change kGridSampleChanges[] = {{Op::GridSample, 20, drop_bi_from_mode, add_bi_to_mode}};
constexpr Expansion kGridSampleExpansions[] = {{Op::GridSample, expand_grid_sample}};

}  // namespace

Family grid_sample_adapters() { return {kGridSampleChanges, kGridSampleExpansions}; }

}  // namespace onnxmill::opset
