#pragma once

#include <string_view>

#include "runtime/datum.h"

namespace onnxmill::runtime {

/// Reads NumPy's format for one array, in either byte order and either order of axes. Throws ModelError.
Datum parse_npy(std::string_view file);

}  // namespace onnxmill::runtime
