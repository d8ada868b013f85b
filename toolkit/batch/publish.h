#pragma once

#include <cstddef>

#include "batch/job.h"
#include "batch/run_context.h"
#include "batch/steps.h"
#include "ir/model.h"

namespace onnxmill {

/// Writes a stage's output in staging, verifies it there, commits it and records it in the state file. The verdict and
/// the output's figures go into the task's result. If it throws, the old output is as it was.
void publish(const Model& model, const History& history, Job& job, size_t stage, const RunContext& context);

}  // namespace onnxmill
