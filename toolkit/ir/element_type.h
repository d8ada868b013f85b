#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace onnxmill {

/// Numbered as in the file format.
enum class ElementType : int32_t {
  Undefined = 0,
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  Complex64 = 14,
  Complex128 = 15,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
  Float6E2M3 = 27,
  Float6E3M2 = 28,
};

inline constexpr ElementType kLastElementType = ElementType::Float6E3M2;

/// Empty for Undefined and for numbers that the standard has not given out.
constexpr std::optional<ElementType> element_type_from(int64_t number) {
  if (number <= 0 || number > static_cast<int64_t>(kLastElementType)) return std::nullopt;
  return static_cast<ElementType>(number);
}

/// As in ONNX text: "float", "int64", "float8e4m3fn".
std::string_view name_of(ElementType type);

/// Zero for strings and unknown types.
int bit_width(ElementType type);

/// Whether a packed element may lie in two bytes, so that a tensor cannot be cut into pieces at any byte.
inline bool straddles_bytes(ElementType type) { return bit_width(type) == 6; }

/// Real floating-point types of any width.
bool is_floating(ElementType type);
/// Bool is not an integer.
bool is_integer(ElementType type);
bool is_signed_integer(ElementType type);

/// The numbers that a type holds.
struct NumberFormat {
  int digits = 0;              ///< Binary ones, with the leading one of a float and without the sign.
  double largest = 0;          ///< Finite. Rounded up for the 64-bit integers.
  double smallest_normal = 1;  ///< The least magnitude that has all the digits.
  double smallest = 1;         ///< The least magnitude above zero.
  bool has_negatives = true;

  /// The largest relative error of rounding to a normal number of a floating type.
  double unit_roundoff() const { return std::ldexp(1.0, -digits); }
};

/// Empty for strings, complex numbers and unknown types. Bool is an unsigned integer of one digit.
std::optional<NumberFormat> number_format(ElementType type);

/// The element type that is stored as the C++ type `T`.
template <class T>
consteval ElementType element_type_of() {
  using enum ElementType;
  if constexpr (std::is_same_v<T, bool>) {
    return Bool;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? Float32 : Float64;
  } else {
    static_assert(std::is_integral_v<T>);
    switch (sizeof(T)) {
      case 1: return std::is_signed_v<T> ? Int8 : UInt8;
      case 2: return std::is_signed_v<T> ? Int16 : UInt16;
      case 4: return std::is_signed_v<T> ? Int32 : UInt32;
      default: return std::is_signed_v<T> ? Int64 : UInt64;
    }
  }
}

}  // namespace onnxmill
