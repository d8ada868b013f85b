#include "batch/publish.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <string>
#include <system_error>

#include "batch/entry_ids.h"
#include "batch/freshness.h"
#include "batch/verification.h"
#include "io/save.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/staging.h"
#include "support/volume.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

/// Weights are read while the output is written, so one that changed meanwhile would give a mixture.
void check_unchanged(const Original& original) {
  for (const auto& file : original.files) file->check_unchanged();
}

/// Catches what the check before the run cannot see, such as a side file that is a symlink into the output directory,
/// or a volume that takes two spellings of an accent for one.
void check_inputs_survive(const Original& original, const fs::path& output) {
  for (const fs::path& target : {output, side_file_of(output)}) {
    std::error_code error;
    const fs::file_status status = fs::symlink_status(target, error);
    if (!fs::exists(status)) continue;
    const bool is_only_name = fs::is_regular_file(status) && fs::hard_link_count(target, error) == 1;
    EntryIds ids;
    for (const auto& file : original.files) {
      if (is_only_name ? fs::equivalent(target, file->path(), error)
                       : std::ranges::contains(ids.leading_from(file->path()), ids.of(target)))
        throw ModelError("{} holds the model's weights and would be replaced; write elsewhere", target.string());
    }
  }
}

/// A commit takes the old side file away only along with the old model, as it cannot know whose a lone one is.
void remove_orphan(const Task& task, const RunContext& context) {
  const Record* previous = context.state.find(task.output);
  if (previous == nullptr || !previous->written_side_file) return;
  const fs::path side_file = side_file_of(task.result.output);
  std::error_code ignored;
  if (stamp_of(side_file).value_or(FileStamp()).resembles(*previous->written_side_file)) fs::remove(side_file, ignored);
}

SavedModel write_staged(const Model& model, const StagedOutput& staged, const Job& job, const Task& task,
                        const RunContext& context) {
  const ScopedSpan span(context.progress, "io", "write", job.input.path.native());
  try {
    return save_model(model, staged.path(), task.plan->save, context.stop());
  } catch (const ModelError& error) {
    // The user knows the output by its final name.
    throw ModelError("{}", absl::StrReplaceAll(error.what(), {{staged.path().native(), task.result.output}}));
  }
}

bool have_same_bytes(const fs::path& a, const fs::path& b, const RunContext& context) {
  const auto contents = [&](const fs::path& path) {
    const auto file = std::make_shared<const InputFile>(path, context.load.descriptors);
    return Tensor::from_file(ElementType::UInt8, {static_cast<int64_t>(file->size())}, {file, 0, file->size()});
  };
  return stamp_of(b) && contents(a).identical_to(contents(b));
}

/// Keeps an output that was in doubt if it equals the staged one, and makes sure that it is not doubted again.
bool confirm(Task& task, const StagedOutput& staged, const RunContext& context) {
  Record record = *context.state.find(task.output);
  const fs::path output = task.result.output;
  std::vector<std::pair<fs::path, fs::path>> pairs{{staged.path(), output}};
  if (record.written_side_file) pairs.emplace_back(side_file_of(staged.path()), side_file_of(output));
  for (const auto& [fresh, old] : pairs) {
    if (!have_same_bytes(fresh, old, context)) return false;
    sync_to_disk(old);
  }
  record.cache_lifetime = 0;
  context.state.append(record);
  report_up_to_date(task.result, record);
  return true;
}

/// An output that already has the staged bytes needs only a new time, which spares waiting for the disk.
bool renew_if_same(const StagedOutput& staged, const fs::path& output, const RunContext& context) {
  std::error_code error;
  const fs::file_status old = fs::symlink_status(output, error);
  if (!fs::is_regular_file(old) || old.permissions() != fs::status(staged.path(), error).permissions()) return false;
  if (fs::hard_link_count(output, error) != 1 || stamp_of(side_file_of(output))) return false;
  return ::access(output.c_str(), R_OK) == 0 && have_same_bytes(staged.path(), output, context) &&
         ::utimensat(AT_FDCWD, output.c_str(), nullptr, AT_SYMLINK_NOFOLLOW) == 0;
}

/// All but the stamps of the output.
Record describe(const Job& job, const Task& task, const History& history, const RunContext& context) {
  const Original& original = *history.original;
  Record record{.output = task.output,
                .tool = context.tool_fingerprint,
                .plan = task.plan->fingerprint,
                .input = original.files.front()->stamp(),
                .verification_files = stamped_verification_files(task.verification_files),
                .before = original.figures,
                .warnings = history.warnings.in_order()};
  for (const auto& file : original.files | std::views::drop(1))
    record.side_files.push_back(stamped_side_file(*file, job.input.path));
  return record;
}

}  // namespace

void publish(const Model& model, const History& history, Job& job, size_t stage, const RunContext& context) {
  Task& task = job.tasks[stage];
  const fs::path output = task.result.output;
  check_inputs_survive(*history.original, output);
  Record record = describe(job, task, history, context);

  StagedOutput staged(context.staging, task.output, side_file_of(task.output), context.stop());
  const SavedModel saved = write_staged(model, staged, job, task, context);
  check_unchanged(*history.original);
  if (task.is_in_doubt && confirm(task, staged, context)) return;
  if (task.plan->verify) {
    verify_staged(staged, history, job, stage, context);
    check_unchanged(*history.original);
  }
  record.after = {.nodes = count_nodes(model), .bytes = saved.bytes, .operators = count_operators(model)};
  record.verdict = task.result.verification;

  throw_if_stopped(context.stop());
  const ScopedSpan span(context.progress, "io", "commit", job.input.path.native());
  const bool is_renewed = !saved.has_side_file && renew_if_same(staged, output, context);
  const Durability durability = is_renewed ? Durability::Cached : staged.commit();
  if (!saved.has_side_file) remove_orphan(task, context);
  // The staging folder's lock is still held, so no other run can come between the commit and its record.
  stamp_output(record, output, durability);
  if (saved.has_side_file) record.written_side_file = stamp_of(side_file_of(output)).value_or(FileStamp());
  context.state.append(record);
  task.result.after = std::move(record.after);
}

}  // namespace onnxmill
