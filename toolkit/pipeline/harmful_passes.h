// Not every optimization asks the target before it writes a basic operator such as Div, and a user's target may lack
// any. This keeps the promise that a model which the target ran still runs.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "pipeline/plan.h"

namespace onnxmill {

/// If the target accepts the model but would reject what the stage makes of it: the stage without the optimizations
/// that are to blame, each of which gets a warning. It finds out by trying the stage on copies.
std::optional<StagePlan> without_harmful_passes(const Model& model, const StagePlan& plan, const std::stop_token& stop,
                                                std::vector<std::string>& warnings);

}  // namespace onnxmill
