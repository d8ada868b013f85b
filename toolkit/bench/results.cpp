#include "bench/results.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "bench/statistics.h"

namespace onnxmill::bench {

double Benchmark::typical_seconds() const {
  std::vector<double> times;
  times.reserve(samples.size());
  for (const Sample& sample : samples) times.push_back(sample.seconds);
  return trimmed_geometric_mean(times);
}

std::optional<double> Results::typical_calibration() const {
  std::vector<double> times;
  for (const Benchmark& benchmark : benchmarks) {
    if (benchmark.name.is_inference()) continue;
    for (const Sample& sample : benchmark.samples) times.push_back(sample.calibration);
  }
  if (times.empty()) return std::nullopt;
  return trimmed_geometric_mean(times);
}

Results with_pooled_calibration(Results results, const std::function<bool(const BenchmarkName&)>& is_chosen) {
  std::vector<Benchmark*> pool;
  for (Benchmark& benchmark : results.benchmarks) {
    if (!benchmark.failed() && !benchmark.name.is_inference() && is_chosen(benchmark.name)) pool.push_back(&benchmark);
  }
  for (size_t i = 0; i < results.repetitions && !pool.empty(); ++i) {
    double sum = 0;
    for (const Benchmark* benchmark : pool) sum += std::log(benchmark->samples[i].calibration);
    for (Benchmark* benchmark : pool)
      benchmark->samples[i].calibration = std::exp(sum / static_cast<double>(pool.size()));
  }
  return results;
}

std::vector<Subject> subjects_of(const Results& results) {
  std::vector<Subject> subjects;
  for (const Benchmark& benchmark : results.benchmarks) {
    if (benchmark.failed()) continue;
    auto subject = std::ranges::find(subjects, benchmark.name.subject, &Subject::name);
    if (subject == subjects.end()) subject = subjects.insert(subject, {.name = benchmark.name.subject});
    subject->benchmarks.push_back(&benchmark);
  }
  return subjects;
}

std::vector<double> calibrated_totals(std::span<const Benchmark* const> benchmarks) {
  std::vector<double> totals(benchmarks.front()->samples.size());
  for (const Benchmark* benchmark : benchmarks) {
    for (size_t i = 0; i < totals.size(); ++i) {
      totals[i] += benchmark->samples[i].seconds / benchmark->samples[i].calibration;
    }
  }
  return totals;
}

Figures total_figures(std::span<const Benchmark* const> benchmarks) {
  Figures sum;
  for (const Benchmark* benchmark : benchmarks) {
    const Figures& figures = benchmark->figures;
    sum.nodes_in += figures.nodes_in;
    sum.bytes_in += figures.bytes_in;
    for (const auto count : {&Figures::nodes_out, &Figures::changes, &Figures::bytes_out}) {
      if (const auto& part = figures.*count) sum.*count = (sum.*count).value_or(0) + *part;
    }
    for (const auto& [name, count] : figures.patterns) sum.patterns[name] += count;
    for (const auto& [name, error] : figures.errors) sum.errors[name] = std::max(sum.errors[name], error);
  }
  return sum;
}

std::optional<double> largest_error(const Figures& figures) {
  if (figures.errors.empty()) return std::nullopt;
  return std::ranges::max(std::views::values(figures.errors));
}

std::vector<double> relative_latencies(std::span<const Benchmark* const> benchmarks) {
  std::vector<double> ratios(benchmarks.front()->samples.size(), 1.0);
  for (const Benchmark* benchmark : benchmarks) {
    for (auto [ratio, sample] : std::views::zip(ratios, benchmark->samples)) {
      ratio *= std::pow(sample.seconds / sample.calibration, 1 / static_cast<double>(benchmarks.size()));
    }
  }
  return ratios;
}

std::optional<double> fitted_exponent(const Subject& subject) {
  std::vector<Point> points;
  points.reserve(subject.benchmarks.size());
  for (const Benchmark* benchmark : subject.benchmarks) {
    points.push_back({static_cast<double>(benchmark->figures.nodes_in), benchmark->typical_seconds()});
  }
  return power_law_exponent(points);
}

}  // namespace onnxmill::bench
