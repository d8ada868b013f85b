// The one place that includes Eigen is behind this header.
#pragma once

#include <cstdint>

namespace onnxmill::eval {

struct ProductSize {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

/// Adds `a` times `b` to `sum`. All three are row-major. The order of the additions depends on the sizes alone.
void add_product(const double* a, const double* b, double* sum, ProductSize size);
/// The same for integers of either sign, which wrap.
void add_product(const uint64_t* a, const uint64_t* b, uint64_t* sum, ProductSize size);

}  // namespace onnxmill::eval
