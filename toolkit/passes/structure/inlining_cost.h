#pragma once

#include "ir/model.h"

namespace onnxmill::passes {

/// About how many bytes the file would gain if every call of a local function were inlined; zero if it would shrink.
/// Takes time in proportion to the model, however large the answer. Recursion makes it infinite.
double inlining_growth(const Model& model);

}  // namespace onnxmill::passes
