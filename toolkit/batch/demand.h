#pragma once

#include <cstdint>

#include "batch/admission.h"
#include "batch/job.h"
#include "batch/run_context.h"

namespace onnxmill {

/// What a job asks of the memory budget, if its files come to `total_bytes`.
Demand demand_of(const Job& job, uint64_t total_bytes, const RunContext& context);

}  // namespace onnxmill
