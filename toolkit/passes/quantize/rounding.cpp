#include "passes/quantize/rounding.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <mutex>

#include "eval/evaluate.h"
#include "ir/conversion.h"
#include "passes/quantize/kernels.h"
#include "support/parallel.h"

namespace onnxmill::quantization {
namespace {

constexpr uint32_t kInfinityBits = 0x7F800000U;
/// Merging a strip's peaks into those of its matrix costs as much as reading one more row.
constexpr int64_t kLeastStripRows = 16;
/// Scales and codes are staged in arrays of this length, which stay in the first cache.
constexpr int64_t kRun = 1024;

int64_t groups_of(int64_t count, int64_t size) { return (count + size - 1) / size; }

Tensor as_float32(const Tensor& matrix) {
  if (matrix.type() == ElementType::Float32) return matrix;
  return eval::apply(Op::Cast, {matrix}, {{"to", static_cast<int64_t>(ElementType::Float32)}}).value();
}

/// A float32 matrix as strips of whole rows, about a piece each.
class Strips {
 public:
  Strips(const Tensor& matrix, int64_t rows_multiple)
      : read_(matrix.open()),
        rows_(matrix.dims()[0]),
        row_bytes_(matrix.dims()[1] * sizeof(float)),
        height_(groups_of(static_cast<int64_t>(matrix.piece_size()), row_bytes_ * rows_multiple) * rows_multiple) {}

  size_t size() const { return groups_of(rows_, height_); }
  int64_t first_row(size_t index) const { return static_cast<int64_t>(index) * height_; }
  int64_t rows_in(size_t index) const { return std::min(height_, rows_ - first_row(index)); }
  Elements<float> operator[](size_t index) const {
    return read_(first_row(index) * row_bytes_, rows_in(index) * row_bytes_).reinterpreted<float>();
  }

 private:
  Tensor::Reader read_;
  int64_t rows_;
  int64_t row_bytes_;
  int64_t height_;
};

std::vector<uint32_t> peaks_of(const Tensor& matrix, Channels channels) {
  const int64_t width = matrix.dims()[1];
  const bool by_rows = channels == Channels::Rows;
  const Strips strips(matrix, by_rows ? 1 : kLeastStripRows);
  std::vector<uint32_t> peaks(by_rows ? matrix.dims()[0] : width);
  std::mutex mutex;
  for_each_index(strips.size(), [&](size_t index) {
    const Elements<float> strip = strips[index];
    std::vector<uint32_t> own(by_rows ? 0 : width);
    for (int64_t row = 0; row < strips.rows_in(index); ++row) {
      if (by_rows) {
        peaks[strips.first_row(index) + row] = kernels().peak(&strip[row * width], width);
      } else {
        kernels().raise_peaks(&strip[row * width], own.data(), width);
      }
    }
    const std::scoped_lock lock(mutex);
    kernels().raise_peaks(reinterpret_cast<const float*>(own.data()), peaks.data(), own.size());
  });
  return peaks;
}

/// The scales in `type`, none of them zero.
Tensor stored_scales(Ints dims, std::span<float> scales, ElementType type) {
  // A subnormal float would be flushed to zero by some runtimes, and is slow in others.
  const NumberFormat format = number_format(type).value();
  const auto least = static_cast<float>(type == ElementType::Float32 ? format.smallest_normal : format.smallest);
  for (float& scale : scales) scale = std::max(scale, least);
  return Tensor::filled(type, std::move(dims), [&](std::span<std::byte> bytes) {
    convert_elements(ElementType::Float32, scales.data(), type, bytes.data(), scales.size());
  });
}

/// Gives the scales and zero points of `count` elements from that row and column on, into arrays that start out zero.
using ParameterSource = std::function<void(int64_t row, int64_t column, int64_t count, float* scales, uint8_t* zeros)>;

void round_elements(const float* weights, ElementRange range, int64_t width, const ParameterSource& parameters,
                    CodeRange codes, uint8_t* target) {
  std::array<float, kRun> scales{};
  std::array<uint8_t, kRun> zeros{};
  for (int64_t done = 0; done < range.count;) {
    const int64_t place = range.first + done;
    const int64_t count = std::min({kRun, range.count - done, width - (place % width)});
    parameters(place / width, place % width, count, scales.data(), zeros.data());
    kernels().round(weights + done, scales.data(), zeros.data(), codes, target + done, count);
    done += count;
  }
}

Tensor lazily_rounded(const Tensor& matrix, ElementType type, CodeRange codes, const ParameterSource& parameters) {
  return Tensor::piecewise(type, matrix.dims(), {&matrix, 1}, [=]() -> Tensor::Reader {
    return [=, read = matrix.open()](uint64_t offset, uint64_t size) {
      const ElementRange all = elements_in(type, matrix.count(), offset, size);
      Bytes bytes = make_bytes(all.count, [&](std::span<std::byte> target) {
        // A piece of the result stands for several of the matrix.
        const auto step = static_cast<int64_t>(matrix.piece_size() / sizeof(float));
        for (int64_t done = 0; done < all.count; done += step) {
          const ElementRange part{all.first + done, std::min(step, all.count - done)};
          const auto weights = read(part.first * sizeof(float), part.count * sizeof(float)).reinterpreted<float>();
          round_elements(weights.data(), part, matrix.dims()[1], parameters, codes,
                         reinterpret_cast<uint8_t*>(&target[done]));
        }
      });
      if (bit_width(type) == 8) return bytes;
      return make_bytes(size, [&](std::span<std::byte> packed) {
        pack_bits(bit_width(type), reinterpret_cast<const uint8_t*>(bytes.data()), packed.data(), all.count);
      });
    };
  });
}

}  // namespace

std::optional<Quantized> round_by_channel(const Tensor& matrix, const ChannelRounding& rounding) {
  const Tensor floats = as_float32(matrix);
  const std::vector<uint32_t> peaks = peaks_of(floats, rounding.channels);
  if (std::ranges::max(peaks) >= kInfinityBits) return std::nullopt;
  std::vector<float> exact(peaks.size());
  for (size_t channel = 0; channel < peaks.size(); ++channel) {
    exact[channel] = std::bit_cast<float>(peaks[channel]) / static_cast<float>(rounding.limit);
    if (!rounding.least_scales.empty()) exact[channel] = std::max(exact[channel], rounding.least_scales[channel]);
  }
  const Tensor stored = stored_scales({std::ssize(exact)}, exact, rounding.scale_type);
  const ParameterSource parameters =
      [by_rows = rounding.channels == Channels::Rows, scales = as_float32(stored).elements<float>()](
          int64_t row, int64_t column, int64_t count, float* target, uint8_t* /*zeros*/) {
        by_rows ? std::fill_n(target, count, scales[row]) : std::copy_n(&scales[column], count, target);
      };
  return Quantized{lazily_rounded(floats, ElementType::Int8, {-rounding.limit, rounding.limit}, parameters), stored};
}

std::optional<Quantized> round_by_block(const Tensor& matrix, int64_t block_size, std::span<const float> importance) {
  const Tensor floats = as_float32(matrix);
  const int64_t width = matrix.dims()[1];
  const Ints dims{groups_of(matrix.dims()[0], block_size), width};
  std::vector<float> scales(dims[0] * width);
  std::vector<uint8_t> zeros(scales.size());
  const std::vector<float> ones(block_size, 1);
  const Strips strips(floats, block_size);
  std::atomic<bool> is_finite = true;
  for_each_index(strips.size(), [&](size_t index) {
    const Elements<float> strip = strips[index];
    // Half of the largest float leaves room for the range of a block.
    if (kernels().peak(strip.data(), strip.size()) >= std::bit_cast<uint32_t>(0x1p126F)) is_finite = false;
    for (int64_t row = 0; is_finite && row < strips.rows_in(index); row += block_size) {
      const int64_t top = strips.first_row(index) + row;
      const BlockRow block{&strip[row * width], static_cast<size_t>(std::min(block_size, strips.rows_in(index) - row)),
                           static_cast<size_t>(width), importance.empty() ? ones.data() : &importance[top]};
      kernels().search_blocks(block, &scales[top / block_size * width], &zeros[top / block_size * width]);
    }
  });
  if (!is_finite) return std::nullopt;

  // Smaller blocks then still have a scale of several digits, down to those that hardly count beside the largest.
  const auto largest = std::bit_cast<float>(kernels().peak(scales.data(), scales.size()));
  const bool fits_float16 = matrix.type() == ElementType::Float16 || (largest >= 0x1p-10F && largest <= 0x1p15F);
  const Tensor stored = stored_scales(dims, scales, fits_float16 ? ElementType::Float16 : ElementType::Float32);
  const Tensor zero_points = Tensor::filled(ElementType::UInt4, dims, [&](std::span<std::byte> packed) {
    pack_bits(4, zeros.data(), packed.data(), zeros.size());
  });
  const ParameterSource parameters = [=, type = stored.type(), bytes = stored.bytes(),
                                      codes = Tensor::of<uint8_t>(dims, zeros).elements<uint8_t>()](
                                         int64_t row, int64_t column, int64_t count, float* target, uint8_t* offsets) {
    const int64_t first = (row / block_size * width) + column;
    convert_elements(type, &bytes[storage_size(type, first)], ElementType::Float32, target, count);
    std::copy_n(&codes[first], count, offsets);
  };
  const CodeRange nibbles{0, static_cast<int32_t>(kTopNibble)};
  return Quantized{lazily_rounded(floats, ElementType::UInt4, nibbles, parameters), stored, zero_points};
}

void for_each_row(const Tensor& matrix, const std::function<void(int64_t, std::span<const float>)>& visit) {
  const int64_t width = matrix.dims()[1];
  const Strips strips(as_float32(matrix), 1);
  for (size_t index = 0; index < strips.size(); ++index) {
    const Elements<float> strip = strips[index];
    for (int64_t row = 0; row < strips.rows_in(index); ++row) {
      visit(strips.first_row(index) + row, {&strip[row * width], static_cast<size_t>(width)});
    }
  }
}

}  // namespace onnxmill::quantization
