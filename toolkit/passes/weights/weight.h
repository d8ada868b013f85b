// Deriving one weight from another. Large results are recipes, computed when the model is written.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ir/value.h"

namespace onnxmill::passes {

/// A weight seen as [groups, outer, per_group, inner]. Its channels are numbered through the groups and within them.
struct ChannelLayout {
  int64_t groups = 1;
  int64_t outer = 1;
  int64_t per_group = 1;
  int64_t inner = 1;

  int64_t channels() const { return groups * per_group; }
};

/// The contents of a floating constant with elements, if a derived copy would not make the model noticeably larger:
/// it has one use, or it is small.
std::optional<Tensor> replaceable_weight(const Value* value);

/// The weight with each channel multiplied by its scale, or all by the same. Empty if an element would overflow or
/// become zero, or a whole channel would sink into the imprecise subnormal numbers.
///
/// That is checked element by element in float16, in small weights, and for extreme scales. Otherwise the weight is not
/// read, and is taken to lie a factor of 2^24 inside the range of its type.
std::optional<Tensor> scale_weight(const Tensor& weight, ChannelLayout layout, std::span<const double> scales);

/// The same with one scale for all elements.
std::optional<Tensor> scale_weight(const Tensor& weight, double scale);

/// Swaps the axes of a matrix.
std::optional<Tensor> transpose_weight(const Tensor& weight);

}  // namespace onnxmill::passes
