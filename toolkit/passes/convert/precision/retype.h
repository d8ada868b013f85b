#pragma once

#include "passes/convert/precision/layout.h"
#include "passes/pass.h"

namespace onnxmill::precision {

/// Gives the model the types that its Layout chooses, with a Cast wherever a value is wanted in another type.
void retype(PassContext& context, const Settings& settings, const NodeSelection& blocked);

}  // namespace onnxmill::precision
