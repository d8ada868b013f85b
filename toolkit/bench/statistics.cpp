#include "bench/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <functional>
#include <numeric>

namespace onnxmill::bench {
namespace {

double mean_of(std::span<const double> values) {
  return std::ranges::fold_left(values, 0.0, std::plus()) / static_cast<double>(values.size());
}

/// The trimmed mean of the logarithms.
struct Estimate {
  double mean;
  double variance;  ///< Of the mean.
  double freedom;
  double scatter;  ///< Of one logarithm.
};

Estimate estimate(std::span<const double> times) {
  std::vector<double> logs(times.size());
  std::ranges::transform(times, logs.begin(), [](double time) { return std::log(time); });
  std::ranges::sort(logs);
  const size_t cut = logs.size() / 5;
  const std::vector<double> middle(logs.begin() + cut, logs.end() - cut);

  for (double& value : logs) value = std::clamp(value, middle.front(), middle.back());
  const double centre = mean_of(logs);
  double squares = 0;
  for (const double value : logs) squares += (value - centre) * (value - centre);
  const auto kept = static_cast<double>(middle.size());
  return {.mean = mean_of(middle),
          .variance = squares / (kept * (kept - 1)),
          .freedom = kept - 1,
          .scatter = std::sqrt(squares / (kept - 1))};
}

}  // namespace

double trimmed_geometric_mean(std::span<const double> times) { return std::exp(estimate(times).mean); }

double scatter_of(std::span<const double> times) { return std::exp(estimate(times).scatter); }

double yuen_p_value(std::span<const double> before, std::span<const double> after, double ratio) {
  const Estimate a = estimate(before);
  const Estimate b = estimate(after);
  const double excess = b.mean - a.mean - std::log(ratio);
  const double variance = a.variance + b.variance;
  if (variance == 0) return excess > 0 ? 0 : 1;
  const double freedom =
      variance * variance / ((a.variance * a.variance / a.freedom) + (b.variance * b.variance / b.freedom));
  // Rounding down errs on the side of no alarm.
  const boost::math::students_t noise(std::max(1.0, std::floor(freedom + 1e-9)));
  return cdf(complement(noise, excess / std::sqrt(variance)));
}

std::vector<double> holm_correction(std::span<const double> p_values) {
  std::vector<size_t> order(p_values.size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](size_t index) { return p_values[index]; });
  std::vector<double> corrected(p_values.size());
  double highest = 0;
  size_t remaining = p_values.size();
  for (const size_t index : order) {
    highest = std::max(highest, p_values[index] * static_cast<double>(remaining--));
    corrected[index] = std::min(highest, 1.0);
  }
  return corrected;
}

std::optional<double> power_law_exponent(std::span<const Point> points) {
  const auto [smallest, largest] = std::ranges::minmax(points, {}, &Point::x);
  if (smallest.x <= 0 || largest.x < 2 * smallest.x) return std::nullopt;
  double centre = 0;
  for (const Point& point : points) centre += std::log(point.x) / static_cast<double>(points.size());
  double products = 0;
  double squares = 0;
  for (const Point& point : points) {
    const double offset = std::log(point.x) - centre;
    products += offset * std::log(point.y);
    squares += offset * offset;
  }
  return products / squares;
}

}  // namespace onnxmill::bench
