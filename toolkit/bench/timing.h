// The one place that calls Google Benchmark.
#pragma once

#include <cstddef>

#include "bench/workload.h"

namespace onnxmill::bench {

struct Timing {
  double seconds = 0;  ///< CPU time of one iteration.
  Outcome outcome;     ///< Of the last iteration.
};

/// Throws what the trial throws.
Timing time_trial(const Trial& trial, size_t iterations);

}  // namespace onnxmill::bench
