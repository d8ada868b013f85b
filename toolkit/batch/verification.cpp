#include "batch/verification.h"

#include <string>
#include <system_error>

#include "batch/culprit.h"
#include "io/save.h"
#include "runtime/user_data.h"
#include "support/error.h"
#include "verify/verifier.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;
using verify::Outcome;

/// Where verification looks for a model's own inputs.
fs::path inputs_beside(fs::path model, size_t number) {
  return model.replace_extension(fmt::format(".inputs.{}.npz", number));
}

void keep(const fs::path& rejected, const verify::Verifier& verifier, const fs::path& kept) {
  fs::create_directories(kept.parent_path());
  for (const fs::path& file : {kept, side_file_of(kept)}) fs::remove(file);
  fs::copy_file(rejected, kept);
  if (fs::exists(side_file_of(rejected))) fs::copy_file(side_file_of(rejected), side_file_of(kept));
  size_t number = 0;
  for (const runtime::Data* inputs : verifier.failing_inputs())
    runtime::write_inputs(*inputs, inputs_beside(kept, number++));
  while (fs::remove(inputs_beside(kept, number++))) {
  }
}

/// Gives words for the error message.
std::string keep_if_asked(const fs::path& rejected, const verify::Verifier& verifier, const Task& task,
                          const RunContext& context) {
  if (!context.options.keep_failed) return "";
  const fs::path kept = *context.options.keep_failed / task.output;
  try {
    keep(rejected, verifier, kept);
    return fmt::format("; the model is kept as {}", kept.string());
  } catch (const fs::filesystem_error& error) {
    return fmt::format("; the model cannot be kept as {}: {}", kept.string(), error.code().message());
  } catch (const ModelError& error) {
    return fmt::format("; {}", error.what());
  }
}

}  // namespace

std::vector<fs::path> files_kept_on_failure(const Task& task, const RunOptions& options) {
  if (!options.keep_failed || !task.plan->verify) return {};
  const fs::path kept = *options.keep_failed / task.output;
  return {kept, side_file_of(kept), inputs_beside(kept, 0), inputs_beside(kept, 1)};
}

void verify_staged(StagedOutput& staged, const History& history, Job& job, size_t stage, const RunContext& context) {
  const ScopedSpan span(context.progress, "verify", "verify", job.input.path.native());
  context.progress.model_busy(job.input.path.native(), "verifying");
  Task& task = job.tasks[stage];
  const verify::Request request{.original = job.input.path,
                                .settings = task.plan->verify.value_or(verify::Settings()),
                                .dir = job.input.name.parent_path(),
                                .scratch = staged.make_scratch(),
                                .load = context.load};
  Effects effects;
  for (const PassStatistics& pass : history.passes) effects |= pass.effects;

  verify::Verifier verifier(context.workers, request, context.stop());
  verify::Verdict& verdict = task.result.verification.emplace(verifier.verify(staged.path(), effects));
  if (verdict.outcome == Outcome::Failed) {
    const std::string kept = keep_if_asked(staged.path(), verifier, task, context);
    const Culprit culprit = find_culprit(verifier, job, stage, request.scratch, context);
    verdict.pass = culprit.pass;
    throw ModelError("verification failed: {}; {}{}", verdict.reason, culprit.advice, kept);
  }
  if (verdict.outcome == Outcome::NotVerified && request.settings.required)
    throw ModelError("not verified, and the pipeline requires it: {}", verdict.reason);
}

}  // namespace onnxmill
