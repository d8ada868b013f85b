#include "batch/job.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "batch/side_files.h"
#include "support/hash.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

Job plan_job(FoundFile input, const Plan& plan, const Destination& destination) {
  Job job{.input = std::move(input)};
  job.tasks.reserve(plan.stages().size());
  for (const Stage& stage : plan.stages()) {
    Task task{.plan = &plan.stage_plan(job.tasks.size(), job.input.name)};
    if (stage.output) {
      task.output = destination.single_file ? *destination.single_file : stage.output->expand(job.input.name);
      task.result = {.input = job.input.path,
                     .name = job.input.name,
                     .output = destination.root / task.output,
                     .stage = stage.name};
    }
    job.tasks.push_back(std::move(task));
  }
  return job;
}

/// The folders in which the outputs mirror the inputs' layout: "opset13/" for "opset13/{dir}/{stem}.onnx".
std::set<std::string> mirrors(const Plan& plan) {
  std::set<std::string> folders;
  for (const Stage& stage : plan.stages()) {
    if (!stage.output) continue;
    const std::string fixed = stage.output->text().substr(0, stage.output->text().find('{'));
    folders.insert(fs::path(fixed).lexically_normal().parent_path());
  }
  return folders;
}

/// Leaves out "m.onnx.data" and "m.onnx_data_2" beside "m.onnx". They are side files, or leftovers that would be taken
/// for the output's own.
void drop_side_files_by_name(Discovery& found) {
  std::unordered_set<std::string_view> models;
  for (const FoundFile& model : found.models) models.insert(model.path.native());
  for (const fs::path& model : found.unselected) models.insert(model.native());
  std::erase_if(found.extras, [&](const FoundFile& extra) {
    const std::string_view path = extra.path.native();
    const auto follows_model = [&](std::string_view mark) {
      const size_t at = path.rfind(mark);
      return at != std::string_view::npos && models.contains(path.substr(0, at)) &&
             path.find_first_not_of("._0123456789", at + mark.size()) == std::string_view::npos;
    };
    return std::ranges::any_of(kUsualSideFileSuffixes, follows_model);
  });
}

bool belongs_to(Shard shard, const fs::path& name) {
  return Hasher().add(name.native()).digest() % shard.count == shard.index - 1;
}

}  // namespace

bool Job::has_work() const { return std::ranges::any_of(tasks, &Task::must_run); }

Workload plan_workload(Discovery found, const Plan& plan, const Destination& destination) {
  Workload workload;
  if (!found.extras.empty()) drop_side_files_by_name(found);
  for (const std::string& folder : mirrors(plan))
    for (const FoundFile& extra : found.extras)
      workload.extras.push_back({extra.path, (folder / extra.name).lexically_normal()});
  workload.jobs.reserve(found.models.size());
  for (FoundFile& model : found.models) workload.jobs.push_back(plan_job(std::move(model), plan, destination));
  workload.other_models = std::move(found.unselected);
  workload.lists = std::move(found.lists);
  return workload;
}

void keep_shard(Workload& workload, Shard shard) {
  const auto is_foreign = [&](const Job& job) { return !belongs_to(shard, job.input.name); };
  for (const Job& job : workload.jobs)
    if (is_foreign(job)) workload.other_models.push_back(job.input.path);
  std::erase_if(workload.jobs, is_foreign);
  std::erase_if(workload.extras, [&](const ExtraJob& extra) { return !belongs_to(shard, extra.output); });
}

}  // namespace onnxmill
