// Judges one run against another. docs/benchmarks.md gives the method.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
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
  Better,
  Worse,
};

struct TimeChange {
  double base_seconds = 0;
  double ratio = 1;    ///< New to base, with the machine's own change taken out.
  double p_value = 1;  ///< The chance that noise alone gives such a change anywhere in the comparison.
  Trend trend = Trend::Same;
};

struct CountChange {
  uint64_t base = 0;
  uint64_t now = 0;
};

struct ErrorChange {
  double base = 0;
  double now = 0;
  Trend trend = Trend::Same;
};

/// One benchmark, or several as one.
struct Difference {
  std::string name;
  std::optional<TimeChange> time;             ///< Empty if the two cannot be compared,
  std::string remark;                         ///< and then this says why.
  std::optional<CountChange> nodes;           ///< Those left in the output.
  std::optional<CountChange> bytes;           ///< The size of the output.
  std::map<std::string, ErrorChange> errors;  ///< By output of the model.
  bool is_new_failure = false;

  bool is_slower() const { return time && time->trend == Trend::Worse; }
  bool has_more_nodes() const { return nodes && nodes->now > nodes->base; }
  Trend size_trend() const;
  bool is_larger() const { return size_trend() == Trend::Worse; }
  /// Worse if any output's error is, and else better if any is.
  Trend error_trend() const;
  bool has_more_error() const { return error_trend() == Trend::Worse; }
  bool is_regression() const {
    return is_slower() || has_more_nodes() || is_larger() || has_more_error() || is_new_failure;
  }
};

struct SubjectDifference {
  Difference total;  ///< Over the inputs that can be compared.
  std::vector<Difference> inputs;
  /// How often each pattern fired on the inputs that both runs have. It is shown, and not judged.
  std::map<std::string, CountChange> patterns;

  bool is_regression() const;
};

struct Comparison {
  std::vector<SubjectDifference> subjects;
  /// The geometric mean over the subjects, which shows a slowdown of everything that is too noisy to prove of any one.
  Difference overall;
  std::optional<double> machine_ratio;  ///< Of the calibration's times, new to base.
  bool judges_times = false;
  /// How the two runs' pipelines differ, in words; empty if they are not known to.
  std::vector<std::string> pipeline_differences;

  bool has_regression() const;
};

/// `threshold` is a fraction.
Comparison compare(const Results& base_run, const Results& new_run, double threshold);

}  // namespace onnxmill::bench
