#pragma once

#include <string_view>

namespace onnxmill {

/// Such as "0.1.0".
std::string_view tool_version();

}  // namespace onnxmill
