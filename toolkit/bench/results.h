// What a run of the benchmarks found.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onnxmill::bench {

inline constexpr std::string_view kPassPrefix = "pass/";
inline constexpr std::string_view kInferencePrefix = "inference/";

struct BenchmarkName {
  std::string subject;  ///< What is timed: "load", "pass/NAME", "pipeline/NAME", "save" or "inference/STAGE".
  std::string input;    ///< A model's name, or the size of a generated graph.

  std::string text() const { return subject + '/' + input; }
  /// Whether it times a model in ONNX Runtime, and not onnxmill.
  bool is_inference() const { return subject.starts_with(kInferencePrefix); }
  auto operator<=>(const BenchmarkName&) const = default;
};

/// What is the same on every repetition.
struct Figures {
  uint64_t nodes_in = 0;
  uint64_t bytes_in = 0;
  std::optional<uint64_t> nodes_out;
  std::optional<uint64_t> changes;
  std::map<std::string, uint64_t> patterns;  ///< Of a pass: how often each pattern, or rule of the user's, fired.
  std::optional<uint64_t> bytes_out;         ///< For inference: the size of the model, with its side file.
  std::map<std::string, double> errors;      ///< For inference: the relative error of each of the model's outputs.
};

/// One repetition, in CPU seconds.
struct Sample {
  double seconds = 0;
  double calibration = 0;  ///< What the fixed workload took at that moment; for inference, the original model.
};

struct Benchmark {
  BenchmarkName name;
  Figures figures;
  std::vector<Sample> samples;  ///< One for each repetition of the run, unless it failed.
  std::string error;

  bool failed() const { return !error.empty(); }
  /// Whether it is a pass's share of a pipeline. A pass that runs alone has an output, whose nodes are counted.
  bool is_share() const { return name.subject.starts_with(kPassPrefix) && !figures.nodes_out; }
  /// Of the repetitions, without the outliers.
  double typical_seconds() const;
};

/// Enough to tell whether two runs had the same pipeline.
struct PipelineIdentity {
  std::string subject;
  std::vector<std::string> passes;
  std::string fingerprint;  ///< Of the passes, their options and files, the target and the overrides.
};

struct Results {
  std::string label;
  std::string date;
  std::string tool_version;
  std::string processor;
  bool is_generated = false;  ///< The inputs are generated graphs, not models.
  size_t repetitions = 1;
  std::vector<PipelineIdentity> pipelines;  ///< Files of the first release have none.
  std::vector<Benchmark> benchmarks;

  /// What the fixed workload typically took; empty if it was never timed.
  std::optional<double> typical_calibration() const;
};

/// Gives the chosen benchmarks, in each repetition, the geometric mean of their calibrations. A single calibration is
/// noisier than the time that it is to correct, since it depends on what has just run. Inference is left as it is.
Results with_pooled_calibration(Results results, const std::function<bool(const BenchmarkName&)>& is_chosen);

/// The benchmarks of one subject.
struct Subject {
  std::string name;
  std::vector<const Benchmark*> benchmarks;

  bool is_inference() const { return benchmarks.front()->name.is_inference(); }
};

/// In the order of first appearance. Failed benchmarks are left out.
std::vector<Subject> subjects_of(const Results& results);

/// For each repetition, the time of all the benchmarks together, in runs of the calibration.
std::vector<double> calibrated_totals(std::span<const Benchmark* const> benchmarks);

/// The counts and sizes summed, and for each output's name the largest error.
Figures total_figures(std::span<const Benchmark* const> benchmarks);

/// Of any output; empty if none was compared.
std::optional<double> largest_error(const Figures& figures);

/// For each repetition, the latency as a share of the original's, on the geometric mean over the models.
std::vector<double> relative_latencies(std::span<const Benchmark* const> benchmarks);

/// The `k` for which time grows as nodes to the power of `k`; empty unless there are graphs of several sizes.
std::optional<double> fitted_exponent(const Subject& subject);

}  // namespace onnxmill::bench
