#pragma once

#include "passes/convert/precision/assignment.h"
#include "passes/pass.h"

namespace onnxmill::precision {

/// Gives the model the types that its TypeAssignment chooses, with a Cast wherever a value is wanted in another type.
void retype(PassContext& context, const Settings& settings, const NodeSelection& blocked);

}  // namespace onnxmill::precision
