// Judges one run against another. docs/benchmarks.md gives the method.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/results.h"

namespace onnxmill::bench {

/// With fewer on either side, times are shown but not judged.
inline constexpr size_t kRepetitionsToJudge = 5;
inline constexpr double kDefaultThreshold = 0.15;

enum class Trend : uint8_t {
  Same,
  Unclear,  ///< Slower by more than the threshold, but within the noise.
  Faster,
  Slower,
};

struct TimeChange {
  double base_seconds = 0;
  double ratio = 1;    ///< New to base, with the machine's own change taken out.
  double p_value = 1;  ///< The chance that noise alone gives such a change anywhere in the comparison.
  Trend trend = Trend::Same;
};

struct NodeChange {
  uint64_t base = 0;
  uint64_t now = 0;
};

/// One benchmark, or several as one.
struct Difference {
  std::string name;
  std::optional<TimeChange> time;   ///< Empty if the two cannot be compared,
  std::string remark;               ///< and then this says why.
  std::optional<NodeChange> nodes;  ///< Those left in the output.
  bool is_new_failure = false;

  bool is_slower() const { return time && time->trend == Trend::Slower; }
  bool has_more_nodes() const { return nodes && nodes->now > nodes->base; }
  bool is_regression() const { return is_slower() || has_more_nodes() || is_new_failure; }
};

struct SubjectDifference {
  Difference total;  ///< Over the inputs that can be compared.
  std::vector<Difference> inputs;

  bool is_regression() const;
};

struct Comparison {
  std::vector<SubjectDifference> subjects;
  /// The geometric mean over the subjects, which shows a slowdown of everything that is too noisy to prove of any one.
  Difference overall;
  double machine_ratio = 1;  ///< Of the calibration's times, new to base.
  bool judges_times = false;

  bool has_regression() const;
};

/// `threshold` is a fraction.
Comparison compare(const Results& base, const Results& now, double threshold);

}  // namespace onnxmill::bench
