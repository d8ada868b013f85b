#include "batch/entry_ids.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <system_error>
#include <utility>

#include "support/text.h"
#include "support/volume.h"

namespace onnxmill {

namespace fs = std::filesystem;

std::string EntryIds::of(const fs::path& file) {
  const Directory& directory = resolve(file.parent_path());
  return directory.id + '/' + spelling_in(directory, file.filename());
}

const EntryIds::Directory& EntryIds::resolve(const fs::path& path) {
  if (const auto known = directories_.find(path.native()); known != directories_.end()) return known->second;
  std::error_code error;
  const fs::path absolute = fs::absolute(path / ".", error);
  fs::path canonical = fs::weakly_canonical(absolute, error);
  if (error) canonical = absolute.lexically_normal();
  if (!canonical.has_filename()) canonical = canonical.parent_path();
  return directories_.emplace(path.native(), resolve_canonical(canonical)).first->second;
}

const EntryIds::Directory& EntryIds::resolve_canonical(const fs::path& path) {
  if (const auto known = directories_.find(path.native()); known != directories_.end()) return known->second;
  Directory directory{.path = path};
  if (path.has_relative_path()) {
    // Some volumes number a directory anew for each spelling of its name, so only one spelling is looked up.
    const Directory& parent = resolve_canonical(path.parent_path());
    const std::string name = spelling_in(parent, path.filename());
    directory = {parent.path / name, parent.id + '/' + name};
  }
  if (struct stat status{}; ::stat(directory.path.c_str(), &status) == 0) {
    directory.id = fmt::format("{}:{}", status.st_dev, status.st_ino);
  } else {
    missing_directories_.insert(directory.id);
  }
  return directories_.emplace(path.native(), std::move(directory)).first->second;
}

std::string EntryIds::spelling_in(const Directory& directory, const std::string& name) {
  const std::string& first = first_spellings_.try_emplace(directory.id + '/' + case_folded(name), name).first->second;
  if (first == name) return name;
  const auto [ignores_case, is_new] = ignores_case_.try_emplace(directory.id);
  if (is_new) ignores_case->second = are_one_name(directory.path, first, name);
  return ignores_case->second ? first : name;
}

std::vector<std::string> EntryIds::leading_from(const fs::path& file) {
  std::vector<std::string> ids;
  for (const fs::path& step : symlink_chain(file)) ids.push_back(of(step));
  return ids;
}

}  // namespace onnxmill
