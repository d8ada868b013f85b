#include "batch/trust.h"

#include "support/error.h"

namespace onnxmill {

namespace fs = std::filesystem;

std::vector<fs::path> trusted_files(const std::vector<fs::path>& paths) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      files.push_back(path);
    } else {
      for (fs::recursive_directory_iterator entry(path, error); !error && entry != decltype(entry)();
           entry.increment(error)) {
        files.push_back(entry->path());
      }
    }
    if (error) throw UsageError("--trust: cannot read {}: {}", path.string(), error.message());
  }
  return files;
}

}  // namespace onnxmill
