#pragma once

#include <cstddef>
#include <expected>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "bench/results.h"
#include "bench/workload.h"

namespace onnxmill::bench {

struct Schedule {
  std::vector<Group> groups;
  size_t repetitions = 1;
  std::function<bool(const BenchmarkName&)> is_wanted;
};

/// What one process measures.
struct Assignment {
  /// For each workload, the index of its group and its index in that group.
  std::vector<std::pair<size_t, size_t>> workloads;
  bool is_first_repetition = false;
};

/// Has another process, which has the same schedule, call `carry_out`. Gives its answer, or else how it died.
using Delegate = std::function<std::expected<std::string, std::string>(const Assignment&)>;

std::string carry_out(const Schedule& schedule, const Assignment& assignment);

/// In the order of the groups.
std::vector<BenchmarkName> wanted_names(const Schedule& schedule);

/// Each repetition goes through all groups in a new order, so that a slow spell of the machine costs each benchmark
/// one outlier. It has a process of its own, so that the repetitions are independent. A crash costs only its
/// group. `on_step` is told what comes next.
std::vector<Benchmark> run_schedule(const Schedule& schedule, const Delegate& delegate,
                                    const std::function<void(const std::string&)>& on_step);

}  // namespace onnxmill::bench
