#pragma once

#include <filesystem>
#include <string_view>

namespace onnxmill {

/// A new folder that only this user can enter. It is removed in the end, with all that it holds.
class TemporaryFolder {
 public:
  /// Its name begins with `prefix`. An empty `parent` stands for the system's folder. Throws ModelError.
  explicit TemporaryFolder(std::string_view prefix, const std::filesystem::path& parent = {});
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace onnxmill
