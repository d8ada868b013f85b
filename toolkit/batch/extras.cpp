#include "batch/extras.h"

#include <memory>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "batch/failure.h"
#include "batch/freshness.h"
#include "batch/side_files.h"
#include "io/file_contents.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/staging.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

void copy(const ExtraJob& extra, const RunContext& context) {
  throw_if_stopped(context.stop());
  const ScopedSpan span(context.progress, "io", "copy", extra.input.native());
  const auto input = std::make_shared<const InputFile>(extra.input, context.load.descriptors);
  StagedOutput staged(context.staging, extra.output, {}, context.stop());
  FileContents contents;
  contents.add(FileRange{input, 0, input->size()});
  contents.write(staged.path(), context.stop());
  input->check_unchanged();
  Record record{.output = extra.output, .input = input->stamp()};
  stamp_output(record, context.destination.root / extra.output, staged.commit());
  context.state.append(record);
}

/// Leaves the stale files at the end of the workload's extras, and says how many come before them.
size_t sort_out(Workload& workload, const RunContext& context) {
  std::vector<ExtraJob> kept;
  std::vector<ExtraJob> stale;
  for (const ExtraJob& extra : workload.extras) (is_up_to_date(extra, context) ? kept : stale).push_back(extra);
  const std::vector stale_inputs(std::from_range, stale | std::views::transform(&ExtraJob::input));

  const size_t up_to_date = kept.size();
  const std::vector<fs::path> owners = find_owners(stale_inputs, workload, context.load, context.stop());
  for (size_t index = 0; index < stale.size(); ++index)
    if (owners[index].empty()) kept.push_back(std::move(stale[index]));
  workload.extras = std::move(kept);
  return up_to_date;
}

}  // namespace

ExtraResults copy_extras(Workload& workload, const RunContext& context) {
  ExtraResults results{.up_to_date = sort_out(workload, context)};
  const auto stale = std::span(workload.extras).subspan(results.up_to_date);
  std::vector<std::optional<Failure>> failures(stale.size());
  for_each_index(stale.size(), [&](size_t index) {
    const ExtraJob& extra = stale[index];
    context.progress.explain(
        fmt::format("{}: a copy of {}", (context.destination.root / extra.output).string(), extra.input.string()));
    try {
      if (!context.options.dry_run) copy(extra, context);
    } catch (...) {
      failures[index] = absorb_exception(context);
    }
  });
  for (size_t index = 0; index < stale.size(); ++index) {
    const std::optional<Failure>& failure = failures[index];
    if (!failure) ++results.copied;
    if (failure && failure->status == Status::Failed)
      results.errors.push_back(fmt::format("{}: {}", stale[index].input.string(), failure->message));
  }
  return results;
}

}  // namespace onnxmill
