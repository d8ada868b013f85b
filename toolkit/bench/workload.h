// What a benchmark does, apart from how it is timed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/results.h"

namespace onnxmill::bench {

/// Runs its argument on the clock.
using Timed = std::function<void(const std::function<void()>&)>;

/// The share of one pass in a pipeline, over all of its runs.
struct PassShare {
  std::string subject;
  double seconds = 0;
  uint64_t changes = 0;
  std::map<std::string, uint64_t> patterns;
};

struct Outcome {
  uint64_t nodes_in = 0;
  std::optional<uint64_t> nodes_out;
  std::optional<uint64_t> changes;
  std::map<std::string, uint64_t> patterns;
  std::vector<PassShare> shares;
};

/// A benchmark whose input is at hand.
struct Trial {
  /// One iteration: sets up, hands the work to `timed`, and cleans up.
  std::function<Outcome(const Timed& timed)> iterate;
  /// The size of the input as a file. Called after the iterations, since it may have to write one.
  std::function<uint64_t()> count_bytes;
};

struct Workload {
  BenchmarkName name;
  std::function<Trial()> prepare;
  size_t iterations = 1;
  /// The subjects of its outcome's shares, which are benchmarks too.
  std::vector<std::string> share_subjects;
  /// A ModelError means that the pass is not for this model, and leaves the benchmark out.
  bool may_decline = false;
  /// In place of `prepare`, for work whose set-up costs so much that it does all its repetitions in one go.
  std::function<Benchmark(size_t repetitions)> measure_whole;
};

/// Workloads that run one after the other, and that a crash costs together.
using Group = std::vector<Workload>;

}  // namespace onnxmill::bench
