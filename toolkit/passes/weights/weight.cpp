#include "passes/weights/weight.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/numbers.h"

namespace onnxmill::passes {
namespace {

/// What the copies of one shared weight may come to.
constexpr uint64_t kMaxCopiedBytes = 8192;
constexpr uint64_t kAlwaysCheckedBytes = 4096;
constexpr double kModerateScale = 0x1p24;

struct Range {
  double smallest;
  double smallest_normal;
  double largest;
};

template <class T>
constexpr Range kRangeOf{std::numeric_limits<T>::denorm_min(), std::numeric_limits<T>::min(),
                         std::numeric_limits<T>::max()};

std::optional<Range> range_of(ElementType type) {
  switch (type) {
    case ElementType::Float16: return Range{0x1p-24, 0x1p-14, 65504};
    case ElementType::BFloat16: return Range{0x1p-133, 0x1p-126, 0x1.FEp127};
    case ElementType::Float32: return kRangeOf<float>;
    case ElementType::Float64: return kRangeOf<double>;
    default: return std::nullopt;
  }
}

bool all_within(std::span<const double> scales, double low, double high) {
  return std::ranges::all_of(scales, [&](double scale) { return std::abs(scale) >= low && std::abs(scale) <= high; });
}

/// The smallest and largest magnitudes among the finite elements that are not zero.
struct Spread {
  double low = std::numeric_limits<double>::infinity();
  double high = 0;
};

std::vector<Spread> spread_by_channel(const Tensor& weight, ChannelLayout layout) {
  // A piece at a time, as doubles take up to four times the room.
  constexpr int64_t kPiece = 1 << 16;
  const Elements<std::byte> bytes = weight.bytes();
  const int64_t width = bit_width(weight.type()) / 8;
  const int64_t per_group = layout.outer * layout.per_group * layout.inner;
  std::vector<Spread> spreads(layout.channels());
  for (int64_t start = 0; start < weight.count(); start += kPiece) {
    const int64_t count = std::min(kPiece, weight.count() - start);
    const Tensor piece =
        Tensor::from_bytes(weight.type(), {count}, std::span(bytes).subspan(start * width, count * width));
    const std::vector<double> numbers = to_doubles(piece).value_or(std::vector<double>());
    for (int64_t index = 0; index < std::ssize(numbers);) {
      const int64_t at = start + index;
      Spread& spread = spreads[(at / per_group * layout.per_group) + (at / layout.inner % layout.per_group)];
      for (const int64_t end = std::min(count, index + layout.inner - (at % layout.inner)); index < end; ++index) {
        const double magnitude = std::abs(numbers[index]);
        if (magnitude == 0 || !std::isfinite(magnitude)) continue;
        spread = {std::min(spread.low, magnitude), std::max(spread.high, magnitude)};
      }
    }
  }
  return spreads;
}

bool stays_in_range(const Tensor& weight, ChannelLayout layout, std::span<const double> scales, const Range& range) {
  if (weight.type() != ElementType::Float16 && weight.byte_size() > kAlwaysCheckedBytes &&
      all_within(scales, 1 / kModerateScale, kModerateScale)) {
    return true;
  }
  const std::vector<Spread> spreads = spread_by_channel(weight, layout);
  for (size_t channel = 0; channel < spreads.size(); ++channel) {
    const auto [low, high] = spreads[channel];
    const double scale = std::abs(scales[channel]);
    // Up to half of the smallest number rounds to zero; the rest of the margin covers the rounding of the scale.
    if (high * scale > range.largest || low * scale * 1.99 < range.smallest) return false;
    if (high >= range.smallest_normal && high * scale < range.smallest_normal) return false;
  }
  return true;
}

std::optional<Tensor> cast(const std::optional<Tensor>& tensor, ElementType type) {
  if (!tensor || tensor->type() == type) return tensor;
  return eval::apply(Op::Cast, {*tensor}, {{"to", static_cast<int64_t>(type)}});
}

}  // namespace

std::optional<Tensor> replaceable_weight(const Value* value) {
  auto weight = constant_of(value);
  if (!weight || !is_floating(weight->type()) || weight->count() == 0) return std::nullopt;
  if (!value->only_user() && weight->byte_size() * value->uses().size() > kMaxCopiedBytes) return std::nullopt;
  return weight;
}

std::optional<Tensor> scale_weight(const Tensor& weight, ChannelLayout layout, std::span<const double> scales) {
  if (scales.size() == 1) layout = {.inner = weight.count()};
  // Sixteen-bit weights are multiplied in float, so that they are rounded once and the scale need not fit their type.
  const bool is_double = weight.type() == ElementType::Float64;
  const ElementType wide = is_double ? ElementType::Float64 : ElementType::Float32;
  const Range& wide_range = is_double ? kRangeOf<double> : kRangeOf<float>;
  const auto range = range_of(weight.type());
  if (!range || !all_within(scales, wide_range.smallest_normal, wide_range.largest)) return std::nullopt;
  if (!stays_in_range(weight, layout, scales, *range)) return std::nullopt;

  const auto widened = cast(weight.reshaped({layout.groups, layout.outer, layout.per_group, layout.inner}), wide);
  if (!widened) return std::nullopt;
  const Tensor factors = tensor_of_doubles(wide, {layout.groups, 1, layout.per_group, 1}, scales);
  const auto product = cast(eval::apply(Op::Mul, {*widened, factors}), weight.type());
  return product ? std::optional(product->reshaped(weight.dims())) : std::nullopt;
}

std::optional<Tensor> scale_weight(const Tensor& weight, double scale) { return scale_weight(weight, {}, {&scale, 1}); }

std::optional<Tensor> transpose_weight(const Tensor& weight) { return eval::apply(Op::Transpose, {weight}); }

}  // namespace onnxmill::passes
