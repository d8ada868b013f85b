#pragma once

#include "analysis/fact.h"

namespace onnxmill {

/// Whether a declared type is wrong for some accepted input. One that merely cannot be confirmed is not.
bool is_stale(const Type& declared, const Fact& fact);

}  // namespace onnxmill
