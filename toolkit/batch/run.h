#pragma once

#include <stop_token>

#include "batch/results.h"
#include "batch/run_options.h"
#include "pipeline/plan.h"
#include "support/progress.h"

namespace onnxmill {

/// Takes every input through the plan. What goes wrong with a model is in the result, and so is an interruption.
/// Throws UsageError, before anything is written.
RunResult run_batch(const Plan& plan, const RunOptions& options, Progress& progress,
                    const std::stop_token& interruption);

}  // namespace onnxmill
