// All that is decided about one model before it is quantized. The same choices give the same bytes on every machine.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "passes/quantize/kernels.h"

namespace onnxmill::quantization {

/// From the safest to the cheapest.
enum class Form : uint8_t {
  Float,    ///< It stays as it is.
  Int8,     ///< Eight bits a weight, and a scale for each channel.
  Int4,     ///< Four bits a weight, and a scale for each block.
  Integer,  ///< Eight bits a weight, and the layer's input is quantized too, so that it computes with integers.
};

std::string_view name_of(Form form);

/// Runtimes fuse no smaller blocks, and some give wrong results on larger ones.
inline bool is_block_size(int64_t size) {
  return size >= 16 && size <= kMaxBlockSize && std::has_single_bit(static_cast<uint64_t>(size));
}

/// What the samples showed of one value.
struct Activation {
  // By channel. For a value whose channels do not matter, there is one.
  std::vector<float> low;
  std::vector<float> high;
  std::vector<float> mean;
  std::vector<float> mean_square;
  /// Its elements in the average sample; 0 if no sample reached it.
  float size = 0;

  bool was_seen() const { return size > 0; }
};

struct WeightChoice {
  Form form = Form::Float;
  /// Why it has not got the form that was asked for; empty if it has.
  std::string spared;
};

struct Choices {
  int64_t block_size = 32;
  /// One for each of `find_weights`.
  std::vector<WeightChoice> weights;
  /// One for each of `find_watches`, or none without calibration.
  std::vector<Activation> activations;
};

}  // namespace onnxmill::quantization
