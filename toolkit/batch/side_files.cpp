#include "batch/side_files.h"

#include <exception>
#include <optional>
#include <ranges>
#include <string>
#include <system_error>
#include <unordered_map>
#include <unordered_set>

#include "batch/entry_ids.h"
#include "support/error.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

/// The IDs of the folders that hold any of `files`, at any depth.
std::unordered_set<std::string> folders_above(std::span<const fs::path> files, EntryIds& ids) {
  std::unordered_set<std::string> seen;
  std::unordered_set<std::string> above;
  for (const fs::path& file : files) {
    if (!seen.insert(file.parent_path()).second) continue;
    std::error_code ignored;
    const fs::path spelled = fs::absolute(file, ignored).parent_path();
    for (fs::path folder : {spelled, fs::weakly_canonical(spelled, ignored)})
      for (; folder.has_relative_path(); folder = folder.parent_path()) above.insert(ids.of_directory(folder));
  }
  above.insert(ids.of_directory("/"));
  return above;
}

}  // namespace

std::vector<fs::path> side_files_of(const LoadedModel& loaded) {
  std::vector<fs::path> paths;
  for (const auto& file : loaded.files | std::views::drop(1)) paths.push_back(file->path());
  return paths;
}

std::vector<fs::path> load_side_files(const fs::path& model, const LoadOptions& load) {
  try {
    return side_files_of(load_model(model, load));
  } catch (const std::exception&) {
    return {};  // A broken model is reported by the run that takes it on.
  }
}

std::vector<fs::path> find_owners(std::span<const fs::path> files, const Workload& workload, const LoadOptions& load,
                                  const std::stop_token& stop) {
  if (files.empty()) return {};
  EntryIds ids;
  const std::unordered_set<std::string> folders = folders_above(files, ids);
  std::unordered_map<std::string, fs::path> owner_at;
  const auto ask = [&](const fs::path& model, const std::optional<std::vector<fs::path>>& known) {
    if (!folders.contains(ids.of_directory(model.parent_path()))) return;
    throw_if_stopped(stop);
    for (const fs::path& side_file : known ? *known : load_side_files(model, load))
      for (const std::string& id : ids.leading_from(side_file)) owner_at.emplace(id, model);
  };
  for (const Job& job : workload.jobs) ask(job.input.path, job.side_files);
  for (const fs::path& model : workload.other_models) ask(model, std::nullopt);

  std::vector<fs::path> owners;
  for (const fs::path& file : files) owners.push_back(owner_at[ids.of(file)]);
  return owners;
}

}  // namespace onnxmill
