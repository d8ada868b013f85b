// Linear algebra.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "eval/compute.h"
#include "eval/elementwise.h"
#include "eval/kernel.h"
#include "eval/linear.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

/// By Gaussian elimination with partial pivoting.
double determinant(std::vector<double> matrix, int64_t n) {
  const auto row = [&](int64_t index) { return std::span(matrix).subspan(index * n, n); };
  double result = 1;
  for (int64_t k = 0; k < n; ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < n; ++i) {
      if (std::fabs(row(i)[k]) > std::fabs(row(pivot)[k])) pivot = i;
    }
    if (row(pivot)[k] == 0) return 0;
    if (pivot != k) std::ranges::swap_ranges(row(k), row(pivot));
    result *= pivot != k ? -row(k)[k] : row(k)[k];
    for (int64_t i = k + 1; i < n; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (int64_t j = k + 1; j < n; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return result;
}

}  // namespace

Data mat_mul(const Call& call) { return {multiplied(call, call.tensor(0).type(), call.tensor(0), call.tensor(1))}; }

Data gemm(const Call& call) {
  const auto matrix = [&](size_t input, std::string_view flag) {
    const int64_t rank = call.tensor(input).rank();
    require(rank == 2 || (rank > 0 && input == 0 && call.opset >= 29), "an operand must be a matrix");
    if (rank == 1 || !call.flag(flag)) return call.tensor(input);
    Ints order(rank);
    std::ranges::iota(order, 0);
    std::swap(order[rank - 2], order[rank - 1]);
    return transposed(call, call.tensor(input), order);
  };
  const ElementType type = call.tensor(0).type();
  const double alpha = call.float_attribute("alpha");
  const double beta = call.float_attribute("beta");
  const Tensor ab =
      multiplied(call, is_floating(type) ? ElementType::Float64 : type, matrix(0, "transA"), matrix(1, "transB"));
  const Tensor c = call.has(2) ? call.tensor(2) : zero_of(type);
  require(broadcast_dims(ab.dims(), c.dims()) == ab.dims(), "the shapes do not broadcast");
  if (!is_floating(type)) {
    require(alpha == 1 && beta == 1, "the standard does not say how to round the result");
    return {map_as<uint64_t>(call, type, std::plus<>(), ab, c)};
  }
  require(std::isfinite(alpha) && std::isfinite(beta), "a factor is not finite");
  require((alpha != 0 || all_finite(call, ab)) && (beta != 0 || all_finite(call, c)),
          "runtimes skip a term whose factor is zero");
  return {map_as<double>(call, type, [=](double x, double y) { return alpha * x + beta * y; }, ab, c)};
}

Data det(const Call& call) {
  const Tensor& data = call.tensor(0);
  require(data.rank() >= 2 && data.dims().back() == data.dims()[data.rank() - 2], "the matrices must be square");
  require(all_finite(call, data), "the result depends on the order of elimination");
  const int64_t n = data.dims().back();
  return {compute(call, data.type(), Ints(data.dims().begin(), data.dims().end() - 2), {data}, std::pow(n, 3),
                  [n](const Arrays<double>& in, std::span<double> out) {
                    for (int64_t i = 0; i < std::ssize(out); ++i) {
                      out[i] = determinant({in[0].begin() + i * n * n, in[0].begin() + (i + 1) * n * n}, n);
                    }
                  })};
}

}  // namespace onnxmill::eval::kernels
