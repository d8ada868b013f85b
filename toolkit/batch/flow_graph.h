#pragma once

#include <cstdint>
#include <span>

#include "batch/job.h"
#include "batch/run_context.h"

namespace onnxmill {

/// Does the work of the jobs, and leaves the outcome in their results. Call it within `with_threads`.
///
/// The graph has a node that loads, and below it one node for each stage, in the shape of the pipeline's tree. Every
/// job passes through every node, with a failure in place of its model if need be.
void run_jobs(std::span<Job* const> jobs, uint64_t memory_budget, const RunContext& context);

}  // namespace onnxmill
