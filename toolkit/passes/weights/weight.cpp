#include "passes/weights/weight.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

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
  double low = std::numeric_limits<double>::infinity();
  double high = 0;
};

/// Is given a weight's elements in order. It counts rather than divides, as a channel may change with each element.
class SpreadFinder {
 public:
  explicit SpreadFinder(ChannelLayout layout) : layout_(layout), spreads_(layout.channels()) {}

  void add(std::span<const double> numbers) {
    while (!numbers.empty()) {
      const int64_t count = std::min(std::ssize(numbers), layout_.inner - inner_);
      Spread& spread = spreads_[(group_ * layout_.per_group) + channel_];
      // Magnitudes compare as their bits do, which needs no branch. Taking 1 off makes zero the largest.
      uint64_t below_low = std::bit_cast<uint64_t>(spread.low) - 1;
      uint64_t high = std::bit_cast<uint64_t>(spread.high);
      for (const double number : numbers.first(count)) {
        const uint64_t bits = std::bit_cast<uint64_t>(number) & INT64_MAX;
        below_low = std::min(below_low, bits - 1);
        high = std::max(high, bits < std::bit_cast<uint64_t>(HUGE_VAL) ? bits : 0);
      }
      spread = {std::bit_cast<double>(below_low + 1), std::bit_cast<double>(high)};
      numbers = numbers.subspan(count);
      inner_ += count - 1;
      if (wraps(inner_, layout_.inner) && wraps(channel_, layout_.per_group) && wraps(outer_, layout_.outer)) ++group_;
    }
  }

  std::vector<Spread> spreads() && { return std::move(spreads_); }

 private:
  static bool wraps(int64_t& counter, int64_t limit) {
    if (++counter == limit) counter = 0;
    return counter == 0;
  }

  ChannelLayout layout_;
  std::vector<Spread> spreads_;
  int64_t group_ = 0;
  int64_t outer_ = 0;
  int64_t channel_ = 0;
  int64_t inner_ = 0;
};

std::vector<Spread> spread_by_channel(const Tensor& weight, ChannelLayout layout) {
  SpreadFinder finder(layout);
  std::array<double, 1024> numbers;
  stream_pieces(weight, [&](const Bytes& piece) {
    const uint64_t step = storage_size(weight.type(), numbers.size());
    for (uint64_t offset = 0; offset < piece.size(); offset += step) {
      const int64_t count = elements_in(weight.type(), weight.count(), 0, std::min(step, piece.size() - offset)).count;
      convert_elements(weight.type(), &piece[offset], ElementType::Float64, numbers.data(), count);
      finder.add(std::span(numbers).first(count));
    }
  });
  return std::move(finder).spreads();
}

bool stays_in_range(const Tensor& weight, ChannelLayout layout, std::span<const double> scales,
                    const NumberFormat& range) {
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
