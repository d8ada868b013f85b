#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <stop_token>
#include <vector>

#include "batch/job.h"
#include "io/load.h"

namespace onnxmill {

/// What exporters append to a model's file name to name its side file.
inline constexpr std::array kUsualSideFileSuffixes = {".data", "_data"};

/// The paths of all but the model's own file.
std::vector<std::filesystem::path> side_files_of(const LoadedModel& loaded);

/// The same, by loading the model. Empty if it cannot be loaded.
std::vector<std::filesystem::path> load_side_files(const std::filesystem::path& model, const LoadOptions& load);

/// For each of `files`, a model of the workload that keeps weights in it, or else an empty path.
///
/// Only a model can say which its side files are. They lie in or below its folder, so this loads, one at a time, the
/// models in the folders above `files` whose side files are not known yet. Throws Cancelled.
std::vector<std::filesystem::path> find_owners(std::span<const std::filesystem::path> files, const Workload& workload,
                                               const LoadOptions& load, const std::stop_token& stop);

}  // namespace onnxmill
