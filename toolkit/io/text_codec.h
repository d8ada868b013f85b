#pragma once

#include <string>
#include <string_view>

namespace onnxmill {

/// Parses ONNX text into an encoded ModelProto. Throws ModelError.
std::string text_to_message(std::string_view text);

/// The fewest digits that libonnx's parser reads back as the same number. For the smallest numbers that is all of them.
std::string exact_digits(float number);
std::string exact_digits(double number);

}  // namespace onnxmill
