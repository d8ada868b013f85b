// What a target adds to the end of a stage.
#pragma once

#include <vector>

#include "pipeline/plan.h"

namespace onnxmill {

/// Its fusions and the repairs of nodes. Throws UsageError for a fusion that does not exist.
std::vector<Step> repairs_for(const Target& target, const PassRegistry& passes);
/// The steps that must come after all others.
std::vector<Step> last_steps_for(const Target& target, const PassRegistry& passes);

/// Throws a ModelError that names what the context's target would reject, and the remedy. The model is then of no
/// further use.
void require_acceptance(PassContext& context);

}  // namespace onnxmill
