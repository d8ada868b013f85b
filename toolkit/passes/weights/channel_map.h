// Arithmetic with constants that vary along at most one axis.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// `x * scale + shift`, with a pair of numbers for each position along one axis, or one pair for all. The numbers are
/// finite, and no scale is zero: in a weight, those would turn infinities and NaNs into something else.
struct ChannelMap {
  int64_t axis = -1;  ///< Counted from the end, as broadcasting counts. Means nothing if the map is uniform.
  std::vector<double> scale;
  std::vector<double> shift;

  int64_t size() const { return std::ssize(scale); }
  bool is_uniform() const { return size() == 1; }
  bool scales() const;
  bool shifts() const;
  bool is_sound() const;
  /// Whether the scale alone could make an everyday number of `type` infinite.
  bool may_overflow(ElementType type) const;
  /// Whether it applies to `channels` positions along that axis.
  bool fits(int64_t channel_axis, int64_t channels) const {
    return is_uniform() || (axis == channel_axis && size() == channels);
  }

  double scale_at(int64_t channel) const { return scale[is_uniform() ? 0 : channel]; }
  double shift_at(int64_t channel) const { return shift[is_uniform() ? 0 : channel]; }
  ChannelMap without_shift() const { return {axis, scale, std::vector<double>(scale.size())}; }
};

/// Reasons for which a map does not move.
inline constexpr std::string_view kOtherAxis = "the constant varies along another axis than the channels";
inline constexpr std::string_view kOutOfRange = "a number could leave the range of its type";

/// No map is longer than this, whatever sizes a model declares.
inline constexpr int64_t kMaxChannels = int64_t{1} << 20;

/// `second` applied after `first`; empty if they vary along different axes.
std::optional<ChannelMap> compose(const ChannelMap& first, const ChannelMap& second);

/// A floating constant that varies along at most one axis, as a map that adds it.
std::optional<ChannelMap> as_shift(const Value* value);

/// A node that computes `map` of `input`, and keeps its rank.
struct ChannelArithmetic {
  Value* input;
  ChannelMap map;
};

/// Reads a Mul, Div, Add or Sub with a constant. Not one next to a DequantizeLinear, which is part of its group.
std::optional<ChannelArithmetic> match_channel_arithmetic(const Node& node, Rewriter& rewriter);

/// Whether the map is proven not to broadcast `input` to a larger shape.
bool keeps_shape(const ChannelArithmetic& arithmetic, Rewriter& rewriter);

/// The rank of a value, which for a convolution or a Gemm is known even where that of its input is not.
std::optional<int64_t> rank_of(const Value* value, Rewriter& rewriter);

/// The numbers as a tensor that broadcasts along `axis`, or for axis 0 as a scalar. Empty if one overflows `type`.
std::optional<Tensor> channel_tensor(ElementType type, std::span<const double> numbers, int64_t axis = -1);

}  // namespace onnxmill::passes
