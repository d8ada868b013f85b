#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>

#include "batch/destination.h"
#include "batch/run_options.h"
#include "batch/state_file.h"
#include "io/load.h"
#include "pipeline/plan.h"
#include "support/progress.h"

namespace onnxmill {

namespace runtime {
class WorkerPool;
}

/// What all the work of one run shares. All of it is thread-safe.
struct RunContext {
  const Plan& plan;
  const RunOptions& options;
  Progress& progress;
  StateFile& state;
  StagingArea& staging;
  Destination destination;
  LoadOptions load;
  runtime::WorkerPool& workers;
  uint64_t tool_fingerprint = 0;
  size_t threads = 1;

  /// Set off by a signal.
  std::stop_token interruption;
  /// Set off by a signal too, and by the first failure under `--fail-fast`.
  std::stop_source halt;

  std::stop_token stop() const { return halt.get_token(); }
};

}  // namespace onnxmill
