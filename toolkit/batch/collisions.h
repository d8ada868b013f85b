#pragma once

#include "batch/job.h"
#include "batch/run_context.h"

namespace onnxmill {

/// Throws UsageError if two things would be written to one path, or anything over an input. Every output claims its
/// side file's name too, since whether it will have one is not known yet. Throws Cancelled too.
void check_collisions(const Workload& workload, const RunContext& context);

}  // namespace onnxmill
