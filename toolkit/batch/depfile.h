#pragma once

#include "batch/job.h"
#include "batch/run_context.h"

namespace onnxmill {

/// Writes one Makefile rule that has the output models depend on every file that went into them. Throws ModelError.
void write_depfile(const std::filesystem::path& path, const Workload& workload, const RunContext& context);

}  // namespace onnxmill
