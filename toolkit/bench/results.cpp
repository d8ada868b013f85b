#include "bench/results.h"

#include <algorithm>

#include "bench/statistics.h"

namespace onnxmill::bench {

double Benchmark::typical_seconds() const {
  std::vector<double> times;
  times.reserve(samples.size());
  for (const Sample& sample : samples) times.push_back(sample.seconds);
  return trimmed_geometric_mean(times);
}

double Results::typical_calibration() const {
  std::vector<double> times;
  for (const Benchmark& benchmark : benchmarks) {
    for (const Sample& sample : benchmark.samples) times.push_back(sample.calibration);
  }
  return trimmed_geometric_mean(times);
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

std::optional<double> fitted_exponent(const Subject& subject) {
  std::vector<Point> points;
  points.reserve(subject.benchmarks.size());
  for (const Benchmark* benchmark : subject.benchmarks) {
    points.push_back(
        {static_cast<double>(benchmark->figures.nodes_in), trimmed_geometric_mean(calibrated_totals({&benchmark, 1}))});
  }
  return power_law_exponent(points);
}

}  // namespace onnxmill::bench
