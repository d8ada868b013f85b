#pragma once

#include <string_view>

#include "verify/datum.h"

namespace onnxmill::verify {

/// Reads NumPy's format for one array, in either byte order and either order of axes. Throws ModelError.
Datum parse_npy(std::string_view file);

}  // namespace onnxmill::verify
