#include "ir/small_float.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace onnxmill {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

/// A format with a sign bit and subnormals. Codes are given without the sign.
struct Format {
  int mantissa_bits;
  int bias;
  uint32_t sign_bit;
  uint32_t largest;
  std::optional<uint32_t> infinity;
  std::optional<uint32_t> nan;

  /// The "UZ" formats spend the code of -0 on their one NaN.
  bool has_negative_zero() const { return nan != sign_bit; }
};

Format format_of(ElementType type) {
  using enum ElementType;
  switch (type) {
    case Float16: return {10, 15, 0x8000, 0x7BFF, 0x7C00, 0x7E00};
    case BFloat16: return {7, 127, 0x8000, 0x7F7F, 0x7F80, 0x7FC0};
    case Float8E4M3FN: return {3, 7, 0x80, 0x7E, std::nullopt, 0x7F};
    case Float8E4M3FNUZ: return {3, 8, 0x80, 0x7F, std::nullopt, 0x80};
    case Float8E5M2: return {2, 15, 0x80, 0x7B, 0x7C, 0x7E};
    case Float8E5M2FNUZ: return {2, 16, 0x80, 0x7F, std::nullopt, 0x80};
    case Float6E2M3: return {3, 1, 0x20, 0x1F, std::nullopt, std::nullopt};
    case Float6E3M2: return {2, 3, 0x20, 0x1F, std::nullopt, std::nullopt};
    default: return {1, 1, 0x8, 0x7, std::nullopt, std::nullopt};
  }
}

/// The code nearest to a finite magnitude, as if the exponent had no upper bound.
uint32_t nearest_code(const Format& format, double magnitude) {
  const int exponent = std::max(magnitude == 0 ? -format.bias : std::ilogb(magnitude), 1 - format.bias);
  const auto significand =
      static_cast<uint32_t>(std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent)));
  // The significand's leading one adds to the exponent field, and so does a carry out of the rounding.
  return (static_cast<uint32_t>(exponent + format.bias - 1) << format.mantissa_bits) + significand;
}

constexpr int kE8M0Bias = 127;
constexpr uint32_t kE8M0NaN = 0xFF;

uint32_t encode_e8m0(double magnitude, Narrowing narrowing) {
  if (std::isnan(magnitude)) return kE8M0NaN;
  if (magnitude < 0x1p-127) return narrowing.saturate ? 0 : kE8M0NaN;
  if (magnitude > 0x1p127) return narrowing.saturate ? kE8M0NaN - 1 : kE8M0NaN;
  const int exponent = std::ilogb(magnitude);
  const double significand = std::ldexp(magnitude, -exponent);
  const bool up = (narrowing.rounding == Narrowing::Rounding::Up && significand > 1) ||
                  (narrowing.rounding == Narrowing::Rounding::Nearest && significand >= 1.5);
  return static_cast<uint32_t>(exponent + kE8M0Bias + (up ? 1 : 0));
}

}  // namespace

float decode_small_float(ElementType type, uint32_t bits) {
  if (type == ElementType::Float8E8M0) {
    return bits == kE8M0NaN ? kNaN : std::ldexp(1.0F, static_cast<int>(bits) - kE8M0Bias);
  }
  const Format format = format_of(type);
  if (bits == format.nan) return kNaN;
  const uint32_t code = bits & (format.sign_bit - 1);
  const float sign = (bits & format.sign_bit) != 0 ? -1.0F : 1.0F;
  if (code == format.infinity) return sign * std::numeric_limits<float>::infinity();
  if (code > format.largest) return std::copysign(kNaN, sign);
  const uint32_t field = std::max(code >> format.mantissa_bits, 1U);
  const uint32_t significand = code - ((field - 1) << format.mantissa_bits);
  return sign *
         std::ldexp(static_cast<float>(significand), static_cast<int>(field) - format.bias - format.mantissa_bits);
}

uint32_t encode_small_float(ElementType type, double value, Narrowing narrowing) {
  if (type == ElementType::Float8E8M0) return encode_e8m0(std::fabs(value), narrowing);
  const Format format = format_of(type);
  const uint32_t sign = std::signbit(value) ? format.sign_bit : 0;
  if (std::isnan(value)) return format.nan ? *format.nan | sign : format.largest;
  const uint32_t code = std::isinf(value) ? format.largest + 1 : nearest_code(format, std::fabs(value));
  if (code == 0 && !format.has_negative_zero()) return 0;
  if (code <= format.largest) return code | sign;
  if (narrowing.saturate && bit_width(type) == 8) return format.largest | sign;
  return format.infinity.value_or(format.nan.value_or(format.largest)) | sign;
}

}  // namespace onnxmill
