#pragma once

#include "batch/job.h"
#include "batch/run_context.h"

namespace onnxmill {

/// Creates the output directory, undoes the commits that killed runs left half done, removes their temporary files,
/// and tidies the state file. Throws UsageError if the directory cannot be created.
void prepare_destination(const Workload& workload, const RunContext& context);

}  // namespace onnxmill
