#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace onnxmill {

/// Gives paths IDs that tell whether they are the same entry of the same directory, however they are spelled, linked or
/// mounted, and whether or not its volume ignores letter case.
///
/// That is what counts for a rename: it replaces an entry, and harms no other link to the file. An entry need not
/// exist. Directories are looked up once, so the answers hold until one is created.
class EntryIds {
 public:
  std::string of(const std::filesystem::path& file);
  const std::string& of_directory(const std::filesystem::path& directory) { return resolve(directory).id; }
  /// The ID of the file and, if it is a symlink, of every entry that it leads through.
  std::vector<std::string> leading_from(const std::filesystem::path& file);

  /// Whether a path that was asked about needs this entry to be a directory, where there is none yet.
  bool needs_directory_at(const std::string& id) const { return missing_directories_.contains(id); }

 private:
  struct Directory {
    std::filesystem::path path;
    std::string id;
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
