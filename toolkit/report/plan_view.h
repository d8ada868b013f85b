// What `onnxmill pipelines` says about a pipeline.
#pragma once

#include <string>

#include "pipeline/plan.h"
#include "report/terminal.h"

namespace onnxmill {

/// The stages as a tree, each with its passes, as they apply to a model that matches no override.
std::string draw_plan(const Plan& plan, const Terminal& terminal);

/// What a build system needs to know beforehand: the files that were read, and the outputs.
std::string plan_json(const Plan& plan);

}  // namespace onnxmill
