// How a stage comes by its model.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "ir/model.h"
#include "pipeline/plan.h"

namespace onnxmill {

/// The stages from the input down to `stage`, which comes last.
std::vector<size_t> lineage_of(const Plan& plan, size_t stage);

/// An only child takes its parent's model, and any other gets a fork. That depends on the plan and not on which
/// stages have work, so a partial rerun takes the same steps as a full run.
std::unique_ptr<Model> inherit_model(const Plan& plan, size_t stage, std::unique_ptr<Model>& parents_model);

}  // namespace onnxmill
