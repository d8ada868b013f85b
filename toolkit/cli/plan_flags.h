#pragma once

#include "cli/command.h"
#include "pipeline/plan.h"

namespace onnxmill {

/// The flags that change a pipeline, which `run` and `pipelines` share.
void declare_plan_flags(Flags& flags, PlanRequest& request);
/// Those of them that fix shapes, which `check` takes too.
void declare_shape_flags(Flags& flags, PlanRequest& request);

}  // namespace onnxmill
