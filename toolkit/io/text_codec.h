#pragma once

#include <string>
#include <string_view>

namespace onnxmill {

/// Parses ONNX text into an encoded ModelProto. Throws ModelError.
std::string text_to_message(std::string_view text);

}  // namespace onnxmill
