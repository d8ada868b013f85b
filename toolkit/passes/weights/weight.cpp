#include "passes/weights/weight.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/conversion.h"
#include "ir/numbers.h"
#include "ir/pieces.h"

namespace onnxmill::passes {
namespace {

/// What the copies of one shared weight may come to.
constexpr uint64_t kMaxCopiedBytes = 8192;
constexpr uint64_t kAlwaysCheckedBytes = 4096;
constexpr double kModerateScale = 0x1p24;

bool all_within(std::span<const double> scales, double low, double high) {
  return std::ranges::all_of(scales, [&](double scale) { return std::abs(scale) >= low && std::abs(scale) <= high; });
}

/// The smallest and largest magnitudes among the finite elements that are not zero.
struct Spread {
  double low;  ///< Infinite if there are none.
  double high;
};

/// Works in `T`, which must hold the weight's numbers.
template <class T>
std::vector<Spread> spread_by_channel(const Tensor& weight, ChannelLayout layout) {
  std::vector<T> lows(layout.channels(), std::numeric_limits<T>::infinity());
  std::vector<T> highs(layout.channels());
  // Elements come in runs that have one channel, or else one for each element.
  const int64_t step = layout.inner == 1 ? 1 : 0;
  const int64_t run = layout.inner == 1 ? layout.per_group : layout.inner;
  const int64_t per_group = layout.outer * layout.per_group * layout.inner;
  int64_t position = 0;
  std::array<T, 1024> numbers;
  stream_pieces(weight, [&](const Bytes& piece) {
    for (uint64_t offset = 0; offset < piece.size();) {
      const int64_t left = elements_in(weight.type(), weight.count(), 0, piece.size() - offset).count;
      const int64_t count = std::min(left, std::ssize(numbers));
      convert_elements(weight.type(), &piece[offset], element_type_of<T>(), numbers.data(), count);
      offset += storage_size(weight.type(), count);
      for (std::span<const T> rest(numbers.data(), count); !rest.empty();) {
        const int64_t length = std::min(std::ssize(rest), run - (position % run));
        int64_t channel = (position / per_group * layout.per_group) + (position / layout.inner % layout.per_group);
        for (const T number : rest.first(length)) {
          const T magnitude = std::abs(number);
          if (magnitude < lows[channel] && magnitude != 0) lows[channel] = magnitude;
          if (magnitude > highs[channel] && std::isfinite(magnitude)) highs[channel] = magnitude;
          channel += step;
        }
        position += length;
        rest = rest.subspan(length);
      }
    }
  });
  return {std::from_range, std::views::zip_transform([](T low, T high) { return Spread{low, high}; }, lows, highs)};
}

bool stays_in_range(const Tensor& weight, ChannelLayout layout, std::span<const double> scales,
                    const NumberFormat& range) {
  if (weight.type() != ElementType::Float16 && weight.byte_size() > kAlwaysCheckedBytes &&
      all_within(scales, 1 / kModerateScale, kModerateScale)) {
    return true;
  }
  const std::vector<Spread> spreads = weight.type() == ElementType::Float64 ? spread_by_channel<double>(weight, layout)
                                                                            : spread_by_channel<float>(weight, layout);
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
  const auto wide_range = number_format(is_double ? ElementType::Float64 : ElementType::Float32);
  const auto range =
      is_floating(weight.type()) && bit_width(weight.type()) >= 16 ? number_format(weight.type()) : std::nullopt;
  if (!range || !wide_range || !all_within(scales, wide_range->smallest_normal, wide_range->largest))
    return std::nullopt;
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
