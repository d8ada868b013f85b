// Each loop is written once, and inlined into a function for each instruction set, where the compiler vectorizes it.
#include "ir/vector_kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>

#include "ir/small_float.h"
#include "ir/transpose_kernel.h"

namespace onnxmill {
namespace {

/// A loop of a fixed length is one that every compiler vectorizes at -O2.
constexpr size_t kVectorBlock = 32;

template <auto kConvert, class From, class To>
[[gnu::always_inline]] inline void convert_each(const From* __restrict source, To* __restrict target, size_t count) {
  for (; count >= kVectorBlock; count -= kVectorBlock, source += kVectorBlock, target += kVectorBlock) {
    for (size_t i = 0; i < kVectorBlock; ++i) target[i] = kConvert(source[i]);
  }
  for (size_t i = 0; i < count; ++i) target[i] = kConvert(source[i]);
}

[[gnu::always_inline]] inline float largest_finite(const float* source, size_t count) {
  // Magnitudes are in the order of their bits. One more step of the exponent makes infinities and NaNs negative.
  constexpr uint32_t kStep = 0x00800000;
  const auto rank = [](float value) {
    return static_cast<int32_t>((std::bit_cast<uint32_t>(value) & 0x7FFFFFFFU) + kStep);
  };
  int32_t most = kStep;
  for (; count >= 8 * kVectorBlock; count -= 8 * kVectorBlock, source += 8 * kVectorBlock) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 8 * kVectorBlock; ++i) most = std::max(most, rank(source[i]));
  }
  for (size_t i = 0; i < count; ++i) most = std::max(most, rank(source[i]));
  return std::bit_cast<float>(static_cast<uint32_t>(most) - kStep);
}

constexpr VectorKernels kPortableKernels{
    .instruction_set = "portable",
    .float16_from_float = convert_each<float16_from_float>,
    .float_from_float16 = convert_each<float_from_float16>,
    .bfloat16_from_float = convert_each<bfloat16_from_float>,
    .float_from_bfloat16 = convert_each<float_from_bfloat16>,
    .largest_finite = largest_finite,
    .transpose = transpose_cells<1>,
};

#ifdef __x86_64__
template <auto kLoop, class Result, class... Arguments>
[[gnu::target("avx2")]] Result with_avx2(Arguments... arguments) {
  return kLoop(arguments...);
}

[[gnu::target("avx2,f16c")]] void float16_from_float_by_f16c(const float* source, uint16_t* target, size_t count) {
  constexpr size_t kLanes = 8;
  const __m128i magnitude = _mm_set1_epi16(0x7FFF);
  const __m128i infinity = _mm_set1_epi16(0x7C00);
  const __m128i payload = _mm_set1_epi16(0x01FF);
  for (; count >= kLanes; count -= kLanes, source += kLanes, target += kLanes) {
    const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(source), _MM_FROUND_TO_NEAREST_INT);
    // The instruction keeps part of a NaN's payload, and the portable code does not.
    const __m128i is_nan = _mm_cmpgt_epi16(_mm_and_si128(halves, magnitude), infinity);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target), _mm_andnot_si128(_mm_and_si128(is_nan, payload), halves));
  }
  for (size_t i = 0; i < count; ++i) target[i] = float16_from_float(source[i]);
}

constexpr VectorKernels kAvx2Kernels{
    .instruction_set = "avx2",
    .float16_from_float = float16_from_float_by_f16c,
    .float_from_float16 = with_avx2<convert_each<float_from_float16, uint16_t, float>>,
    .bfloat16_from_float = with_avx2<convert_each<bfloat16_from_float, float, uint16_t>>,
    .float_from_bfloat16 = with_avx2<convert_each<float_from_bfloat16, uint16_t, float>>,
    .largest_finite = with_avx2<largest_finite>,
    .transpose = with_avx2<transpose_cells<2>>,
};
#endif

}  // namespace

std::span<const VectorKernels> supported_vector_kernels() {
#ifdef __x86_64__
  static constexpr std::array kAll{kPortableKernels, kAvx2Kernels};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("f16c")) return kAll;
#endif
  return {&kPortableKernels, 1};
}

}  // namespace onnxmill
