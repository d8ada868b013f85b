#include "batch/freshness.h"

#include <optional>

#include "io/save.h"
#include "runtime/data_files.h"
#include "support/volume.h"
#include "verify/settings.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

/// Why the record does not describe the model as it is now; empty if it does.
std::string change_of_input(const Record& record, const fs::path& model, const std::optional<FileStamp>& stamp) {
  if (stamp != record.input) return "the model changed";
  for (const StampedFile& side_file : record.side_files) {
    if (stamp_of(model.parent_path() / side_file.name) != side_file.stamp)
      return fmt::format("the model's side file {} changed", side_file.name);
  }
  return {};
}

std::string change_of_output(const Record& record, const fs::path& output) {
  const auto stamp = stamp_of(output);
  if (stamp != record.written) return stamp ? "the output was altered" : "the output is missing";
  if (!record.written_side_file) return {};
  const auto side_stamp = stamp_of(side_file_of(output));
  if (side_stamp == record.written_side_file) return {};
  return side_stamp ? "the output's side file was altered" : "the output's side file is missing";
}

/// For an output whose model has not changed since `record` was made.
std::string other_change(const Record& record, const Task& task) {
  if (record.plan != task.plan->fingerprint) return "the pipeline changed";
  if (record.verification_files != stamped_verification_files(task.verification_files))
    return task.plan->verify ? "the verification data changed" : "the calibration data changed";
  if (record.verdict && record.verdict->was_cut_short) return "its verification was cut short";
  return change_of_output(record, task.result.output);
}

/// After a power failure, a file can have its size and its times, but not its contents.
bool may_be_lost(const Record& record, const fs::path& output) {
  return record.cache_lifetime != 0 && record.cache_lifetime != cache_lifetime_of(output.parent_path());
}

void adopt_side_files(Job& job, const Record& record) {
  std::vector<fs::path>& side_files = job.side_files.emplace();
  for (const StampedFile& side_file : record.side_files)
    side_files.push_back(job.input.path.parent_path() / side_file.name);
}

/// Empty if the output is up to date, and its result is then filled in.
std::string reason_to_write(Job& job, Task& task, const std::optional<FileStamp>& stamp, const RunContext& context) {
  if (context.destination.state_file.empty()) return "no state is kept";
  if (context.options.force) return "--force was given";
  const Record* record = context.state.find(task.output);
  if (record == nullptr) return "there is no record of the output";
  if (record->tool != context.tool_fingerprint) return "the tool changed";
  if (std::string change = change_of_input(*record, job.input.path, stamp); !change.empty()) return change;
  adopt_side_files(job, *record);
  if (std::string change = other_change(*record, task); !change.empty()) return change;
  task.is_in_doubt = may_be_lost(*record, task.result.output);
  if (task.is_in_doubt) return "the output may not have reached the disk";
  report_up_to_date(task.result, *record);
  return {};
}

}  // namespace

void assess(Job& job, const RunContext& context) {
  const std::optional<FileStamp> stamp = stamp_of(job.input.path);
  const std::span<const Stage> stages = context.plan.stages();
  for (size_t stage = stages.size(); stage-- > 0;) {
    Task& task = job.tasks[stage];
    if (task.has_output()) {
      task.verification_files = verification_files_of(job, task);
      task.result.reason = reason_to_write(job, task, stamp, context);
      task.must_write = !task.result.reason.empty();
    }
    task.must_run |= task.must_write || (task.has_output() && !context.options.explained.empty());
    if (const auto parent = stages[stage].parent) job.tasks[*parent].must_run |= task.must_run;
  }
  job.model_bytes = stamp.value_or(FileStamp()).size;
}

void report_up_to_date(OutputResult& result, const Record& record) {
  result.status = Status::UpToDate;
  result.reason.clear();
  result.before = record.before;
  result.after = record.after;
  result.warnings = record.warnings;
  result.verification = record.verdict;
}

void stamp_output(Record& record, const fs::path& output, Durability durability) {
  record.written = stamp_of(output).value_or(FileStamp());
  record.cache_lifetime = durability == Durability::OnDisk ? 0 : cache_lifetime_of(output.parent_path());
}

std::vector<fs::path> verification_files_of(const Job& job, const Task& task) {
  const runtime::ModelPlace place{job.input.path, job.input.name.parent_path()};
  std::vector<fs::path> files;
  if (task.plan->verify) files = verify::files_read(*task.plan->verify, place.model, place.dir);
  for (const ModelFiles& files_for : task.plan->model_files) files.append_range(files_for(place));
  std::erase_if(files, [](const fs::path& file) { return !stamp_of(file); });
  return files;
}

bool is_up_to_date(const ExtraJob& extra, const RunContext& context) {
  const Record* record = context.state.find(extra.output);
  const fs::path copy = context.destination.root / extra.output;
  return record != nullptr && !context.options.force && record->plan == 0 && stamp_of(extra.input) == record->input &&
         stamp_of(copy) == record->written && !may_be_lost(*record, copy);
}

StampedFile stamped_side_file(const InputFile& side_file, const fs::path& model) {
  const std::string folder = model.parent_path() / "";
  const std::string& path = side_file.path().native();
  const bool is_below = folder.empty() ? side_file.path().is_relative() : path.starts_with(folder);
  return {is_below ? path.substr(folder.size()) : fs::absolute(path).native(), side_file.stamp()};
}

std::vector<StampedFile> stamped_verification_files(std::span<const fs::path> files) {
  std::vector<StampedFile> stamped;
  for (const fs::path& file : files) stamped.push_back({file.filename(), stamp_of(file).value_or(FileStamp())});
  return stamped;
}

}  // namespace onnxmill
