#pragma once

#include "batch/job.h"
#include "batch/results.h"
#include "batch/run_context.h"

namespace onnxmill {

/// Copies the workload's extra files, each as safely as a model is written. Those that turn out to hold a model's
/// weights are dropped from it, so call this after the models have been loaded.
ExtraResults copy_extras(Workload& workload, const RunContext& context);

}  // namespace onnxmill
