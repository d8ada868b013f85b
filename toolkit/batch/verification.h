#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "batch/job.h"
#include "batch/run_context.h"
#include "batch/steps.h"
#include "support/staging.h"

namespace onnxmill {

/// Compares a stage's staged output with the job's input, and puts the verdict in the task's result. If the output
/// must not be committed, it throws a ModelError, which names the first pass after which the results differ.
void verify_staged(StagedOutput& staged, const History& history, Job& job, size_t stage, const RunContext& context);

/// What `--keep-failed` would write if the task failed verification. Further sets of inputs are numbered on.
std::vector<std::filesystem::path> files_kept_on_failure(const Task& task, const RunOptions& options);

}  // namespace onnxmill
