#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace onnxmill {

/// Tells whether two paths are the same entry of the same directory, however they are spelled, linked or mounted,
/// and whether or not its volume ignores letter case.
///
/// That is what counts for a rename: it replaces an entry, and harms no other link to the file. A place need not
/// exist. Directories are looked up once, so the answers hold until one is created.
class Places {
 public:
  std::string of(const std::filesystem::path& file);
  const std::string& of_directory(const std::filesystem::path& directory) { return resolve(directory).place; }
  /// The file's place and, if it is a symlink, every place that it leads through.
  std::vector<std::string> leading_from(const std::filesystem::path& file);

  /// Whether a path that was asked about needs a directory in this place, where there is none yet.
  bool needs_directory_at(const std::string& place) const { return missing_directories_.contains(place); }

 private:
  struct Directory {
    std::filesystem::path path;
    std::string place;
  };

  const Directory& resolve(const std::filesystem::path& path);
  const Directory& resolve_canonical(const std::filesystem::path& path);
  /// The first name that was asked about and that the directory takes for this one.
  std::string spelling_in(const Directory& directory, const std::string& name);

  std::unordered_map<std::string, Directory> directories_;
  std::unordered_map<std::string, std::string> first_spellings_;
  std::unordered_map<std::string, bool> ignores_case_;
  std::unordered_set<std::string> missing_directories_;
};

}  // namespace onnxmill
