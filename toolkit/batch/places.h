#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace onnxmill {

/// Tells whether two paths are the same entry of the same directory, however they are spelled, linked or mounted.
///
/// That is what counts for a rename: it replaces an entry, and harms no other link to the file. A place need not
/// exist. Directories are looked up once, so the answers hold until one is created.
class Places {
 public:
  std::string of(const std::filesystem::path& file);
  const std::string& of_directory(const std::filesystem::path& directory);
  /// The file's place and, if it is a symlink, every place that it leads through.
  std::vector<std::string> leading_from(const std::filesystem::path& file);

  /// Whether a path that was asked about needs a directory in this place, where there is none yet.
  bool needs_directory_at(const std::string& place) const { return missing_directories_.contains(place); }

 private:
  std::unordered_map<std::string, std::string> directories_;
  std::unordered_set<std::string> missing_directories_;
};

}  // namespace onnxmill
