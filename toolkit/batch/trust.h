#pragma once

#include <filesystem>
#include <vector>

namespace onnxmill {

/// The files that `--trust` stands for: those that it names, and all under the directories that it names.
/// Throws UsageError.
std::vector<std::filesystem::path> trusted_files(const std::vector<std::filesystem::path>& paths);

}  // namespace onnxmill
