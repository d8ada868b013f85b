// The floating-point formats that are narrower than float. Each is decoded exactly, and encoded with one rounding.
#pragma once

#include <bit>
#include <cstdint>

#include "ir/element_type.h"

namespace onnxmill {

/// The choices that Cast offers for 8-bit targets. Wider ones overflow to infinity, and narrower ones always saturate.
struct Narrowing {
  enum class Rounding : uint8_t { Up, Down, Nearest };

  /// Whether a number out of range becomes the closest one in range, rather than infinity or NaN.
  bool saturate = true;
  /// For float8e8m0 alone. All other formats round to nearest, ties to even.
  Rounding rounding = Rounding::Up;
};

/// `type` must be a floating type narrower than float.
float decode_small_float(ElementType type, uint32_t bits);
/// `type` must be a floating type narrower than float. Those under 8 bits have no NaN, and take it for their maximum;
/// float8e8m0 ignores the sign.
uint32_t encode_small_float(ElementType type, double value, Narrowing narrowing = {});

// The conversions that whole weights go through. They select by masks, so that loops over them are vectorized.

inline uint32_t select_bits(bool condition, uint32_t if_true, uint32_t if_false) {
  const uint32_t mask = 0U - static_cast<uint32_t>(condition);
  return (if_true & mask) | (if_false & ~mask);
}

inline float float_from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t bfloat16_from_float(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = bits + 0x7FFFU + ((bits >> 16) & 1U);
  const uint32_t nan = (bits & 0x80000000U) | 0x7FC00000U;
  return static_cast<uint16_t>(select_bits((bits & 0x7FFFFFFFU) > 0x7F800000U, nan, rounded) >> 16);
}

inline float float_from_float16(uint16_t bits) {
  constexpr uint32_t kBiasDifference = (127U - 15U) << 23;
  const uint32_t magnitude = bits & 0x7FFFU;
  const uint32_t normal = (magnitude << 13) + kBiasDifference;
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  const uint32_t finite = select_bits(magnitude < 0x400U, subnormal, normal);
  return std::bit_cast<float>(select_bits(magnitude < 0x7C00U, finite, normal + kBiasDifference) |
                              ((bits & 0x8000U) << 16));
}

inline uint16_t float16_from_float(float value) {
  constexpr uint32_t kBiasDifference = (127U - 15U) << 23;
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7FFFFFFFU;
  const uint32_t normal = (magnitude - kBiasDifference + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
  // Floats near one half are spaced as float16's subnormals are, so this addition does the rounding.
  const uint32_t subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  const uint32_t finite = select_bits(magnitude < std::bit_cast<uint32_t>(0x1p-14F), subnormal, normal);
  const uint32_t special = select_bits(magnitude > 0x7F800000U, 0x7E00U, 0x7C00U);
  return static_cast<uint16_t>(select_bits(magnitude < std::bit_cast<uint32_t>(0x1p16F), finite, special) |
                               ((bits >> 16) & 0x8000U));
}

}  // namespace onnxmill
