// The inner loops of quantization, built once for each instruction set and chosen at run time. Each lane of a vector
// holds a column of its own, so all sets give the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace onnxmill::quantization {

inline constexpr int64_t kMaxBlockSize = 256;
/// Four-bit codes run from 0 to this.
inline constexpr float kTopNibble = 15;

/// Some rows of a matrix. Each of its columns is one block, with a scale and a zero point of its own.
struct BlockRow {
  const float* weights;
  size_t rows;  ///< Up to kMaxBlockSize.
  size_t columns;
  const float* importance;  ///< By row: how much its squared error counts. Positive.
};

/// The codes that a weight is rounded to.
struct CodeRange {
  int32_t low;
  int32_t high;
};

struct Kernels {
  std::string_view instruction_set;

  /// Magnitudes are given as their bits, which are in the same order, with infinity and NaN at the top.
  uint32_t (*peak)(const float* weights, size_t count);
  /// Raises each of `peaks` to the magnitude of the weight at its place.
  void (*raise_peaks)(const float* weights, uint32_t* peaks, size_t count);
  /// `codes[i] = clamp(round(weights[i] / scales[i]) + zeros[i])`, rounding halves to even.
  void (*round)(const float* weights, const float* scales, const uint8_t* zeros, CodeRange range, uint8_t* codes,
                size_t count);
  /// For each column, the scale and zero point of the four-bit code that has the least error. Weights must be finite.
  void (*search_blocks)(const BlockRow& block, float* scales, uint8_t* zeros);
};

/// Those that this processor can run, from the portable to the fastest.
std::span<const Kernels> supported_kernels();

inline const Kernels& kernels() { return supported_kernels().back(); }

}  // namespace onnxmill::quantization
