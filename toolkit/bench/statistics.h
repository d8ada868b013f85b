// Statistics for times: positive numbers whose noise is a factor, and has outliers.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace onnxmill::bench {

/// The geometric mean of what is left without the lowest and the highest fifth.
double trimmed_geometric_mean(std::span<const double> times);
/// The factor by which one time typically differs from that mean. Needs two times.
double scatter_of(std::span<const double> times);

/// The chance that noise alone makes the ratio of the two trimmed means exceed `ratio` by as much as it does here.
/// This is Yuen's one-sided test, on logarithms. Each side needs two times or more.
double yuen_p_value(std::span<const double> before, std::span<const double> after, double ratio);

/// After this, the chance that any of many tests falls below a level by luck is at most that level.
std::vector<double> holm_correction(std::span<const double> p_values);

struct Point {
  double x;
  double y;
};

/// The `k` of the `y = c * x^k` that fits best; empty unless the largest `x` is at least twice the smallest.
std::optional<double> power_law_exponent(std::span<const Point> points);

}  // namespace onnxmill::bench
