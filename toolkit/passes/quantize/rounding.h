// From a matrix of floats to integers and scales. The scales come from one read of the matrix. The integers are a
// recipe, which reads it again while the model is written, so neither is ever in memory whole.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ir/tensor.h"

namespace onnxmill::quantization {

/// Stands for `(integers - zero_points) * scales`.
struct Quantized {
  Tensor integers;
  Tensor scales;
  std::optional<Tensor> zero_points;
};

/// Which lines of a matrix get a scale each.
enum class Channels : uint8_t { Rows, Columns };

inline Channels flipped(Channels channels) { return channels == Channels::Rows ? Channels::Columns : Channels::Rows; }

struct ChannelRounding {
  Channels channels;
  int32_t limit = 127;  ///< The largest magnitude of an integer.
  ElementType scale_type = ElementType::Float32;
  std::span<const float> least_scales;  ///< By channel, or empty.
};

/// To int8 without zero points. `matrix` is float32 or float16. Gives nothing if it holds NaN or infinity.
std::optional<Quantized> round_by_channel(const Tensor& matrix, const ChannelRounding& rounding);

/// To uint4, with a scale and a zero point for each `block_size` rows of each column, found by a search for the least
/// squared error. `importance` weighs that error by row, and may be empty. Scales are float16 wherever that holds them.
std::optional<Quantized> round_by_block(const Tensor& matrix, int64_t block_size, std::span<const float> importance);

/// Goes through the rows in order, on one thread.
void for_each_row(const Tensor& matrix, const std::function<void(int64_t row, std::span<const float>)>& visit);

}  // namespace onnxmill::quantization
