#pragma once

#include <string>
#include <string_view>

#include "runtime/datum.h"

namespace onnxmill::runtime {

/// Reads NumPy's format for one array, in either byte order and either order of axes. Throws ModelError.
Datum parse_npy(std::string_view file);

/// A tensor in that format. A type that NumPy lacks becomes float32 or int32, which hold all of its values.
std::string format_npy(Datum tensor);

}  // namespace onnxmill::runtime
