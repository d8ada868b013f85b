// From the inputs on the command line to a list of files.
#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "batch/run_options.h"

namespace onnxmill {

struct FoundFile {
  /// As it was reached. Symlinks are not resolved: in a Hugging Face cache, many names lead to one blob.
  std::filesystem::path path;
  /// Its path below the directory that was searched, or else its file name.
  std::filesystem::path name;
  /// Set for a folder that could not be searched, or a listed path that is not there. It fails as a model would.
  std::string error;
};

struct Discovery {
  std::vector<FoundFile> models;                  ///< Sorted by path.
  std::vector<FoundFile> extras;                  ///< With `copy_extra`, the other files; side files among them.
  std::vector<std::filesystem::path> unselected;  ///< Models that the filters left out.
  std::vector<std::filesystem::path> lists;
  bool is_single_file = false;  ///< The command line named one model file, and nothing else.
};

/// Searches no further where it meets `out`. Throws UsageError or Cancelled.
Discovery discover(const InputOptions& options, const std::filesystem::path& out, const std::stop_token& stop);

/// The same for one directory, whatever its name.
std::vector<FoundFile> models_below(const std::filesystem::path& directory, const std::filesystem::path& out,
                                    const std::stop_token& stop);

/// Whether the name ends in `.onnx`, in any letter case.
bool is_onnx_path(const std::filesystem::path& path);

}  // namespace onnxmill
