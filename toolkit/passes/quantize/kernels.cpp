#include "passes/quantize/kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace onnxmill::quantization {
namespace {

/// A loop of a fixed length is one that every compiler vectorizes at -O2.
constexpr size_t kStride = 64;
/// Adding and subtracting this rounds a smaller number to a whole one.
constexpr float kRounder = 0x1.8p23F;

/// Calls `step` for 0 to `count` - 1.
[[gnu::always_inline]] inline void vector_loop(size_t count, const auto& step) {
  size_t done = 0;
  for (; done + kStride <= count; done += kStride) {
#pragma GCC ivdep
    for (size_t i = 0; i < kStride; ++i) step(done + i);
  }
  for (; done < count; ++done) step(done);
}

[[gnu::always_inline]] inline uint32_t magnitude_bits(float weight) {
  return std::bit_cast<uint32_t>(weight) & 0x7FFFFFFFU;
}

[[gnu::always_inline]] inline uint32_t peak(const float* weights, size_t count) {
  uint32_t highest = 0;
  vector_loop(count,
              [&] [[gnu::always_inline]] (size_t i) { highest = std::max(highest, magnitude_bits(weights[i])); });
  return highest;
}

[[gnu::always_inline]] inline void raise_peaks(const float* weights, uint32_t* peaks, size_t count) {
  vector_loop(count,
              [=] [[gnu::always_inline]] (size_t i) { peaks[i] = std::max(peaks[i], magnitude_bits(weights[i])); });
}

[[gnu::always_inline]] inline void round_to_codes(const float* weights, const float* scales, const uint8_t* zeros,
                                                  CodeRange range, uint8_t* codes, size_t count) {
  // The low bits of the sum are the rounded number, and no ratio that the scales allow is too large for that.
  vector_loop(count, [=] [[gnu::always_inline]] (size_t i) {
    const int32_t whole =
        std::bit_cast<int32_t>((weights[i] / scales[i]) + kRounder) - std::bit_cast<int32_t>(kRounder);
    codes[i] = static_cast<uint8_t>(std::min(std::max(whole + zeros[i], range.low), range.high));
  });
}

/// Searches `kLanes` columns at once. Each candidate spreads the block's range over a few steps more or fewer than 15,
/// which clips the extremes or shifts the grid, and then gets the scale that fits its codes best by least squares.
template <size_t kLanes>
class BlockSearch {
 public:
  [[gnu::always_inline]] static void run(const BlockRow& block, float* scales, uint8_t* zeros) {
    BlockSearch search;
    for (size_t first = 0; first < block.columns; first += kLanes) {
      const size_t lanes = std::min(kLanes, block.columns - first);
      search.load(block, first, lanes);
      search.try_candidates(block);
      for (size_t lane = 0; lane < lanes; ++lane) {
        scales[first + lane] = search.scale_[lane] * search.span_[lane];
        zeros[first + lane] = static_cast<uint8_t>(search.zero_[lane]);
      }
    }
  }

 private:
  using Floats [[gnu::vector_size(kLanes * sizeof(float))]] = float;
  // NOLINTBEGIN(modernize-avoid-c-arrays): as a template argument, the type would lose its attribute.
  using Pair = Floats[2];
  using Column = Floats[kMaxBlockSize];
  // NOLINTEND(modernize-avoid-c-arrays)

  static constexpr int kCandidates = 11;
  static constexpr float kFewestSteps = 14.1F;
  static constexpr float kStepsApart = 0.3F;

  /// Divides by the range, so that the sums neither overflow nor vanish.
  [[gnu::always_inline]] void load(const BlockRow& block, size_t first, size_t lanes) {
    Floats low{};
    Floats high{};
    for (size_t row = 0; row < block.rows; ++row) {
      Floats weights{};
      const float* source = block.weights + (row * block.columns) + first;
      lanes == kLanes ? std::memcpy(&weights, source, sizeof(weights))
                      : std::memcpy(&weights, source, lanes * sizeof(float));
      low = weights < low ? weights : low;
      high = weights > high ? weights : high;
      weights_[row] = weights;
    }
    span_ = high - low;
    const Floats inverse = span_ > 0x1p-100F ? 1 / span_ : Floats{};
    below_zero_ = -low * inverse;
    for (size_t row = 0; row < block.rows; ++row) weights_[row] *= inverse;
  }

  [[gnu::always_inline]] void try_candidates(const BlockRow& block) {
    fit_ = scale_ = zero_ = Floats{};
    // The two zero points around the exact one share their rounding.
    const Floats lower = (((below_zero_ * kTopNibble) - 0.5F) + kRounder) - kRounder;
    const Floats first = lower < 0 ? Floats{} : (lower > kTopNibble - 1 ? Floats{} + (kTopNibble - 1) : lower);
    const Pair zeros{first, first + 1};
    for (int candidate = 0; candidate < kCandidates; ++candidate) {
      const float steps = kFewestSteps + (kStepsApart * static_cast<float>(candidate));
      Pair products{};
      Pair squares{};
      for (size_t row = 0; row < block.rows; ++row) {
        const Floats rounded = ((weights_[row] * steps) + kRounder) - kRounder;
#pragma GCC unroll 2
        for (size_t side = 0; side < 2; ++side) {
          const Floats bottom = -zeros[side];
          const Floats top = kTopNibble - zeros[side];
          const Floats raised = rounded > bottom ? rounded : bottom;
          const Floats code = raised < top ? raised : top;
          const Floats weighted = code * block.importance[row];
          products[side] += weighted * weights_[row];
          squares[side] += weighted * code;
        }
      }
      for (size_t side = 0; side < 2; ++side) {
        // The error is a constant less this fit.
        const Floats scale = squares[side] > 0 ? products[side] / squares[side] : Floats{};
        const Floats fit = scale * products[side];
        scale_ = fit > fit_ ? scale : scale_;
        zero_ = fit > fit_ ? zeros[side] : zero_;
        fit_ = fit > fit_ ? fit : fit_;
      }
    }
  }

  Column weights_;
  Floats span_;
  Floats below_zero_;
  Floats fit_;
  Floats scale_;
  Floats zero_;
};

constexpr Kernels kPortable{"portable", peak, raise_peaks, round_to_codes, BlockSearch<4>::run};

#ifdef __x86_64__
template <auto kLoop, class Result, class... Arguments>
[[gnu::target("avx2")]] Result by_avx2(Arguments... arguments) {
  return kLoop(arguments...);
}

constexpr Kernels kAvx2{"avx2", by_avx2<peak>, by_avx2<raise_peaks>, by_avx2<round_to_codes>,
                        by_avx2<BlockSearch<8>::run>};
#endif

}  // namespace

std::span<const Kernels> supported_kernels() {
#ifdef __x86_64__
  static constexpr std::array kAll{kPortable, kAvx2};
  if (__builtin_cpu_supports("avx2")) return kAll;
#endif
  return {&kPortable, 1};
}

}  // namespace onnxmill::quantization
