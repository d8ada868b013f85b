#include "eval/matrix_product.h"

// Eigen would otherwise size its blocks, and so order its sums, by the processor's caches and the number of threads.
#define EIGEN_NO_CPUID
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>

namespace onnxmill::eval {

void add_product(const double* a, const double* b, double* sum, ProductSize size) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(sum, size.rows, size.columns).noalias() +=
      Eigen::Map<const Matrix>(a, size.rows, size.depth) * Eigen::Map<const Matrix>(b, size.depth, size.columns);
}

// Eigen has no vector code for these, so its product would only add compile time.
void add_product(const uint64_t* a, const uint64_t* b, uint64_t* sum, ProductSize size) {
  for (int64_t row = 0; row < size.rows; ++row) {
    for (int64_t k = 0; k < size.depth; ++k) {
      for (int64_t column = 0; column < size.columns; ++column) {
        sum[row * size.columns + column] += a[row * size.depth + k] * b[k * size.columns + column];
      }
    }
  }
}

}  // namespace onnxmill::eval
