#include "runtime/data_files.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

namespace onnxmill::runtime {
namespace {

using Path = std::filesystem::path;

bool is_present(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

/// `PREFIX0SUFFIX`, `PREFIX1SUFFIX` and so on, for as long as they exist. The count may also start at 1.
std::vector<Path> numbered(const Path& prefix, std::string_view suffix) {
  std::vector<Path> paths;
  for (size_t number = 0;; ++number) {
    Path path = fmt::format("{}{}{}", prefix.string(), number, suffix);
    if (is_present(path)) {
      paths.push_back(std::move(path));
    } else if (number > 0) {
      return paths;
    }
  }
}

void add_archive(std::vector<DataSet>& sets, const Path& path) { sets.push_back({path, {path}}); }

void add_beside(std::vector<DataSet>& sets, const Path& folder, const std::string& stem, bool shared_folder) {
  if (const Path single = folder / (stem + ".inputs.npz"); is_present(single)) add_archive(sets, single);
  for (const Path& path : numbered(folder / (stem + ".inputs."), ".npz")) add_archive(sets, path);
  if (const Path bare = folder / (stem + ".npz"); is_present(bare)) sets.push_back({bare, {bare}, shared_folder});
  for (const Path& path : numbered(folder / "test_data_set_", "")) {
    sets.push_back({path, numbered(path / "input_", ".pb"), shared_folder});
  }
}

Path expand(const Path& pattern, const Path& dir, const std::string& stem) {
  return absl::StrReplaceAll(pattern.native(), {{"{dir}", dir.empty() ? "." : dir.native()}, {"{stem}", stem}});
}

}  // namespace

Path ModelPlace::locate(const Path& pattern) const { return expand(pattern, dir, model.stem().string()); }

std::vector<DataSet> find_data(std::span<const Path> patterns, const Path& model, const Path& dir) {
  const std::string stem = model.stem().string();
  std::vector<DataSet> sets;
  if (patterns.empty()) add_beside(sets, model.parent_path(), stem, true);
  for (const Path& pattern : patterns) {
    const Path path = expand(pattern, dir, stem);
    const size_t count_before = sets.size();
    if (auto tensors = numbered(path / "input_", ".pb"); !tensors.empty()) {
      sets.push_back({path, std::move(tensors)});
    } else {
      add_beside(sets, path, stem, false);
    }
    if (sets.size() == count_before) add_archive(sets, path);
  }
  return sets;
}

}  // namespace onnxmill::runtime
