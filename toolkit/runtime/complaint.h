#pragma once

#include <string>
#include <string_view>

namespace onnxmill::runtime {

/// An error message of ONNX Runtime as one line for users: without the places in its own sources, the C++ signatures
/// and failed conditions that follow them, and the folders of temporary files.
std::string plain_complaint(std::string_view message);

}  // namespace onnxmill::runtime
