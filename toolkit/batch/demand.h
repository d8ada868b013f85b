#pragma once

#include <cstdint>
#include <span>

#include "batch/admission.h"
#include "batch/job.h"
#include "batch/run_context.h"

namespace onnxmill {

/// Sets `total_bytes` of jobs that have been assessed, as well as can be told without loading them. Loading corrects
/// the figure in time for the memory budget, so a wrong guess affects only the order. Throws Cancelled.
void size_up(std::span<Job* const> jobs, const RunContext& context);

/// What a job asks of the memory budget, if its files come to `total_bytes`.
Demand demand_of(const Job& job, uint64_t total_bytes, const RunContext& context);

}  // namespace onnxmill
