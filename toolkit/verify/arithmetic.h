// How closely two equivalent models can be expected to agree, by the numbers that they compute with.
#pragma once

#include <compare>

#include "ir/element_type.h"

namespace onnxmill::verify {

/// The coarser of two is the greater. All zeros stand for exact arithmetic.
struct Arithmetic {
  double error = 0;     ///< The relative error of a whole output that never counts as a difference.
  double step = 0;      ///< The relative distance from a number to the next.
  double smallest = 0;  ///< Below this magnitude, numbers lose digits.
  /// For a user who sets only one of `rtol` and `atol`: the other one, for values of about 1.
  double rtol = 0;
  double atol = 0;

  auto operator<=>(const Arithmetic&) const = default;
  /// Coarser than float32.
  bool is_coarse() const { return step > 0x1p-23; }
};

/// A difference in the last bit ahead of a quantizer can move its result by a whole step.
inline constexpr Arithmetic kQuantized{.error = 5e-2, .step = 0x1p-8, .rtol = 1e-2, .atol = 5e-2};

inline Arithmetic arithmetic_of(ElementType type) {
  using enum ElementType;
  const auto floating = [](ElementType real, double error, double rtol, double atol) {
    const NumberFormat format = number_format(real).value_or(NumberFormat());
    return Arithmetic{error, 2 * format.unit_roundoff(), format.smallest_normal, rtol, atol};
  };
  switch (type) {
    case Float64:
    case Complex128: return floating(Float64, 1e-6, 1e-6, 1e-7);
    case Float32:
    case Complex64: return floating(Float32, 5e-5, 1e-3, 1e-4);
    case Float16: return floating(type, 2e-2, 1e-2, 1e-2);
    case BFloat16: return floating(type, 1e-1, 8e-2, 8e-2);
    default: return is_floating(type) ? floating(type, 0.25, 0.25, 0.125) : Arithmetic();
  }
}

}  // namespace onnxmill::verify
