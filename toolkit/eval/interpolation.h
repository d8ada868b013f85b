// What a pixel contributes to a sample that lies `distance` away.
#pragma once

#include <algorithm>

namespace onnxmill::eval {

inline double linear_weight(double distance) { return std::max(1 - distance, 0.0); }

/// Cubic convolution, with `a` the slope at a distance of 1.
inline double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a : 0;
}

}  // namespace onnxmill::eval
