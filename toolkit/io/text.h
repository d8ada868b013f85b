// The ONNX text format.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "ir/model.h"

namespace onnxmill {

/// Whether the name ends in `.onnxtxt`, in any letter case.
bool is_text_path(const std::filesystem::path& path);

/// Throws ModelError.
std::unique_ptr<Model> parse_model(std::string_view text);

/// Numbers are printed exactly. The format has no place for most metadata, which is left out. Anything else that it
/// cannot hold is a ModelError.
std::string print_model(const Model& model);

}  // namespace onnxmill
