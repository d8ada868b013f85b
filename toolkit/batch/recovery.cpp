#include "batch/recovery.h"

#include <string>
#include <system_error>
#include <unordered_set>
#include <vector>

#include "support/error.h"
#include "support/staging.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> all_staging_folders(const StagingArea& area) {
  std::vector<fs::path> folders;
  std::error_code error;
  for (fs::directory_iterator entry(area.folder(), error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(kOwnFilePrefix)) folders.push_back(entry->path());
  }
  return folders;
}

/// The staging folders of the workload's outputs, but for those that lie in the area if that is `swept` anyway.
std::vector<fs::path> own_staging_folders(const StagingArea& area, const Workload& workload, bool swept) {
  std::vector<fs::path> folders;
  std::unordered_set<std::string> covered;
  const auto look_for = [&](const fs::path& output) {
    if (covered.contains(output.parent_path())) return;
    fs::path folder = area.folder_for(output);
    std::error_code ignored;
    if (swept && area.holds(folder)) {
      covered.insert(output.parent_path());
    } else if (fs::exists(folder, ignored)) {
      folders.push_back(std::move(folder));
    }
  };
  for (const Job& job : workload.jobs)
    for (const Task& task : job.tasks)
      if (task.has_output()) look_for(task.output);
  for (const ExtraJob& extra : workload.extras) look_for(extra.output);
  return folders;
}

}  // namespace

void prepare_destination(const Workload& workload, const RunContext& context) {
  const Destination& destination = context.destination;
  std::error_code error;
  if (!destination.root.empty()) fs::create_directories(destination.root, error);
  if (error) throw UsageError("cannot create {}: {}", destination.root.string(), error.message());

  // A shard keeps to its own, because on some cluster file systems it cannot see the locks of other machines.
  const StagingArea& area = context.staging;
  const bool owns_area = destination.has_own_folder && context.options.shard.count == 1;
  std::vector<fs::path> folders = own_staging_folders(area, workload, owns_area);
  if (owns_area) folders.append_range(all_staging_folders(area));
  for (const fs::path& folder : folders) {
    try {
      area.recover(folder);
    } catch (const ModelError& cause) {
      context.progress.warn(fmt::format("cannot clean up after an earlier run: {}", cause.what()));
    }
  }
  context.state.tidy();
}

}  // namespace onnxmill
