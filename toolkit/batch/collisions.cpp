#include "batch/collisions.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "batch/entry_ids.h"
#include "batch/freshness.h"
#include "batch/side_files.h"
#include "batch/verification.h"
#include "io/save.h"
#include "support/atomic_file.h"
#include "support/error.h"
#include "support/text.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

/// What wants to be written to a path.
struct Claim {
  std::string path;
  std::string_view what;            ///< Such as "the output of".
  const fs::path* input = nullptr;  ///< Null for a report.
  std::string_view stage;           ///< Empty unless the pipeline has several.

  std::string describe() const {
    if (input == nullptr) return std::string(what);
    return fmt::format("{} {}{}", what, input->string(), stage.empty() ? "" : fmt::format(" (stage {})", stage));
  }
};

class Claims {
 public:
  void add(Claim claim) {
    const auto [entry, is_new] = by_id_.try_emplace(ids_.of(claim.path), claim);
    if (is_new) return;
    const Claim& first = entry->second;
    std::string_view advice = "choose another name";
    if (claim.input != nullptr && first.input != nullptr) {
      advice = first.stage == claim.stage && claim.input->filename() == first.input->filename()
                   ? "keep their folders apart with --base-dir and {dir}, or leave one out with --exclude"
                   : "change an `output` in the pipeline, or leave one out with --exclude";
    }
    throw UsageError("{} and {} would both be written to {}; {}", first.describe(), claim.describe(), claim.path,
                     advice);
  }

  /// Call this before `protect`, whose paths are not outputs.
  void check_folders() const {
    for (const auto& [id, claim] : by_id_) {
      if (ids_.needs_directory_at(id))
        throw UsageError("{} would be written to {}, which another output needs as its folder", claim.describe(),
                         claim.path);
    }
  }

  void protect(const fs::path& input) {
    for (const std::string& id : ids_.leading_from(input)) {
      const auto entry = by_id_.find(id);
      if (entry == by_id_.end()) continue;
      throw UsageError("{} would replace the input {}; write elsewhere{}", entry->second.describe(), input.string(),
                       entry->second.input ? ", or --exclude that file if it is an old output" : "");
    }
  }

 private:
  EntryIds ids_;
  std::unordered_map<std::string, Claim> by_id_;
};

/// A file that has the name of an output's side file or of a copy, and that no run wrote, may hold the weights of an
/// input.
void protect_side_files(const Workload& workload, const RunContext& context) {
  std::vector<fs::path> unexplained;
  for (const Job& job : workload.jobs) {
    for (const Task& task : job.tasks) {
      if (!task.has_output()) continue;
      const Record* record = context.state.find(task.output);
      fs::path side_file = side_file_of(task.result.output);
      const auto stamp = stamp_of(side_file);
      if (stamp && (record == nullptr || !stamp->resembles(record->written_side_file.value_or(FileStamp()))))
        unexplained.push_back(std::move(side_file));
      for (fs::path& file : files_kept_on_failure(task, context.options))
        if (stamp_of(file)) unexplained.push_back(std::move(file));
    }
  }
  for (const ExtraJob& extra : workload.extras) {
    const Record* record = context.state.find(extra.output);
    fs::path copy = context.destination.root / extra.output;
    const auto stamp = stamp_of(copy);
    if (stamp && (record == nullptr || !stamp->resembles(record->written))) unexplained.push_back(std::move(copy));
  }
  const std::vector<fs::path> owners = find_owners(unexplained, workload, context.load, context.interruption);
  EntryIds ids;
  for (size_t index = 0; index < owners.size(); ++index) {
    // An old output among the inputs, which a filter left out, is replaced along with its side file.
    if (owners[index].empty() || ids.of(side_file_of(owners[index])) == ids.of(unexplained[index])) continue;
    throw UsageError("{} holds the weights of the input {}, and an output would replace it; write elsewhere",
                     unexplained[index].string(), owners[index].string());
  }
}

void protect_verification_files(const Job& job, Claims& claims) {
  for (const Task& task : job.tasks)
    for (const fs::path& file : verification_files_of(job, task)) claims.protect(file);
}

/// Whether the file is missing, or has lines of text as an earlier report would.
bool is_expendable(const fs::path& file) {
  constexpr size_t kSampleBytes = 8192;
  const std::string start = read_file(file, kSampleBytes).value_or("");
  const std::string_view line = std::string_view(start).substr(0, start.find('\n'));
  return start.empty() || (line.size() < start.size() && !line.empty() && is_utf8(line) && !start.contains('\0'));
}

/// Finding every file that the run reads takes loading every model, so it is done only if a report would replace data.
void protect_data_from_reports(const Workload& workload, const RunContext& context) {
  Claims claims;
  bool is_any_at_risk = false;
  for (const fs::path& report : context.options.reports) {
    const auto replaced = AtomicFile::replaced_by(report);
    if (!replaced || is_expendable(*replaced)) continue;
    claims.add({*replaced, "a report"});
    is_any_at_risk = true;
  }
  if (!is_any_at_risk) return;
  const auto protect_model = [&](const fs::path& model) {
    throw_if_stopped(context.interruption);
    claims.protect(model);
    for (const fs::path& file : load_side_files(model, context.load)) claims.protect(file);
  };
  std::ranges::for_each(workload.other_models, protect_model);
  for (const Job& job : workload.jobs) {
    protect_model(job.input.path);
    protect_verification_files(job, claims);
  }
}

}  // namespace

void check_collisions(const Workload& workload, const RunContext& context) {
  Claims claims;
  const bool has_stages = context.plan.stages().size() > 1;
  for (const Job& job : workload.jobs) {
    if (!job.input.error.empty()) continue;
    for (const Task& task : job.tasks) {
      if (!task.has_output()) continue;
      if (task.output.native().starts_with(kOwnFilePrefix))
        throw UsageError("{}: names that begin with {} are reserved for onnxmill's own files", task.result.output,
                         kOwnFilePrefix);
      const std::string_view stage = has_stages ? task.result.stage : std::string_view();
      claims.add({task.result.output, "the output of", &job.input.path, stage});
      claims.add({side_file_of(task.result.output), "the side file of", &job.input.path, stage});
      for (const fs::path& file : files_kept_on_failure(task, context.options))
        claims.add({file, "what --keep-failed keeps of", &job.input.path, stage});
    }
  }
  for (const ExtraJob& extra : workload.extras)
    claims.add({context.destination.root / extra.output, "the copy of", &extra.input});
  for (const fs::path& report : context.options.reports)
    if (const auto replaced = AtomicFile::replaced_by(report)) claims.add({*replaced, "a report"});
  claims.check_folders();

  for (const Job& job : workload.jobs) claims.protect(job.input.path);
  for (const ExtraJob& extra : workload.extras) claims.protect(extra.input);
  for (const fs::path& file : workload.lists) claims.protect(file);
  for (const fs::path& file : context.plan.files()) claims.protect(file);
  if (context.options.keep_failed) {
    for (const fs::path& model : workload.other_models) claims.protect(model);
    for (const Job& job : workload.jobs) protect_verification_files(job, claims);
  }
  protect_side_files(workload, context);
  protect_data_from_reports(workload, context);
}

}  // namespace onnxmill
