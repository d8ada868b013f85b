#include "ir/f16c.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace onnxmill {

#ifdef __x86_64__
namespace {

[[gnu::target("avx,f16c")]] size_t narrow(const float* source, uint16_t* target, size_t count) {
  constexpr size_t kLanes = 8;
  const __m128i magnitude = _mm_set1_epi16(0x7FFF);
  const __m128i infinity = _mm_set1_epi16(0x7C00);
  const __m128i payload = _mm_set1_epi16(0x01FF);
  size_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(source + done), _MM_FROUND_TO_NEAREST_INT);
    // The instruction keeps part of a NaN's payload, and the portable code does not.
    const __m128i is_nan = _mm_cmpgt_epi16(_mm_and_si128(halves, magnitude), infinity);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target + done),
                     _mm_andnot_si128(_mm_and_si128(is_nan, payload), halves));
  }
  return done;
}

}  // namespace

size_t float16_from_float_by_f16c(const float* source, uint16_t* target, size_t count) {
  return __builtin_cpu_supports("avx") && __builtin_cpu_supports("f16c") ? narrow(source, target, count) : 0;
}
#else
size_t float16_from_float_by_f16c(const float* /*source*/, uint16_t* /*target*/, size_t /*count*/) { return 0; }
#endif

}  // namespace onnxmill
