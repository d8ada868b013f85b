#include "batch/culprit.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <vector>

#include "batch/steps.h"
#include "io/save.h"
#include "support/error.h"
#include "support/quantity.h"

namespace onnxmill {
namespace {

/// A run of a pass that changed the model.
struct Change {
  size_t stage = 0;
  std::string pass;
};

std::vector<Step> without_pass(std::vector<Step> steps, std::string_view pass) {
  std::erase_if(steps, [&](const Step& step) { return !step.is_repeat() && step.record->name == pass; });
  for (Step& step : steps) step.body = without_pass(std::move(step.body), pass);
  return steps;
}

/// Runs the passes again from the input.
class Replay {
 public:
  /// Stops after `most_changes`, and leaves out `skipped` wherever its stage has that pass.
  Replay(const Job& job, size_t last_stage, const RunContext& context, size_t most_changes, const Change& skipped = {})
      : model(load_model(job.input.path, context.load).model) {
    struct Reached : std::exception {};
    if (most_changes == 0) return;
    std::optional<StageResult> parent;
    try {
      for (const size_t stage : lineage_of(context.plan, last_stage)) {
        model = inherit_model(context.plan, stage, model);
        StagePlan plan = *job.tasks[stage].plan;
        if (stage == skipped.stage) plan.steps = without_pass(std::move(plan.steps), skipped.pass);
        const auto note = [&](const PassRun& run) {
          effects |= run.effects;
          if (run.changes > 0) changes.push_back({stage, std::string(run.name)});
          if (changes.size() == most_changes) throw Reached();
        };
        const runtime::Sampler sampler = sampler_for(job, stage, context);
        parent = run_stage(
            *model, plan,
            {.parent = parent ? &*parent : nullptr, .sampler = &sampler, .stop = context.stop(), .observer = note});
      }
    } catch (const Reached&) {  // NOLINT(bugprone-empty-catch): it only ends the replay.
    }
  }

  std::unique_ptr<Model> model;
  std::vector<Change> changes;
  Effects effects;
};

class CulpritSearch {
 public:
  CulpritSearch(verify::Verifier& verifier, const Job& job, size_t stage, const std::filesystem::path& scratch,
                const RunContext& context)
      : verifier_(verifier),
        job_(job),
        stage_(stage),
        path_(scratch / "replayed.onnx"),
        context_(context),
        seconds_(job.tasks[stage].plan->verify.value_or(verify::Settings()).search_time) {}

  Culprit run() {
    const std::vector<Change> changes = Replay(job_, stage_, context_, SIZE_MAX).changes;
    // The model fails after `high` changes, and is not known to after fewer than `low`.
    size_t low = 0;
    size_t high = changes.size();
    while (low < high) {
      if (is_out_of_time())
        return {.advice = unfinished(std::span(changes).first(high).subspan(std::max<size_t>(low, 1) - 1))};
      show(
          fmt::format("finding the pass at fault, at most {} to go", format_count(std::bit_width(high - low), "step")));
      const size_t middle = low + ((high - low) / 2);
      if (fails_after(middle)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    if (high == 0) return {.advice = "no pass is the cause, as the results differ without any"};
    const Change& culprit = changes[high - 1];
    return {culprit.pass, fmt::format("the results first differ after {}{}", culprit.pass, cure(culprit))};
  }

 private:
  bool is_out_of_time() const { return std::chrono::duration<double>(Clock::now() - start_).count() >= seconds_; }
  void show(std::string_view activity) const { context_.progress.model_busy(job_.input.path.native(), activity); }

  std::string unfinished(std::span<const Change> suspects) const {
    std::vector<std::string_view> names;
    for (const Change& change : suspects) {
      if (!std::ranges::contains(names, change.pass)) names.push_back(change.pass);
    }
    return fmt::format("the `search_time` of {} s ran out, with these passes left to blame: {}", seconds_,
                       fmt::join(names, ", "));
  }

  /// The runtime may still have the last model mapped, so that one is unlinked rather than overwritten.
  void write(const Model& model) const {
    std::filesystem::remove(path_);
    std::filesystem::remove(side_file_of(path_));
    save_model(model, path_, job_.tasks[stage_].plan->save, context_.stop());
  }

  bool fails_after(size_t change_count) const {
    try {
      const Replay replay(job_, stage_, context_, change_count);
      write(*replay.model);
      return verifier_.fails_likewise(path_, replay.effects);
    } catch (const ModelError&) {
      return false;  // A model that cannot be judged blames no pass.
    }
  }

  /// Another pass may make the same mistake, or need this one.
  std::string cure(const Change& culprit) const {
    if (is_out_of_time()) return "";
    show(fmt::format("trying without {}", culprit.pass));
    try {
      const Replay replay(job_, stage_, context_, SIZE_MAX, culprit);
      write(*replay.model);
      if (verifier_.verify(path_, replay.effects).outcome == verify::Outcome::Passed) {
        const std::string scope = job_.tasks.size() > 1 ? context_.plan.stages()[culprit.stage].name + ':' : "";
        return fmt::format(", and with --skip {}{} the model passes", scope, culprit.pass);
      }
    } catch (const ModelError&) {  // NOLINT(bugprone-empty-catch): that is no cure either.
    }
    return ", but the model does not pass without it either";
  }

  verify::Verifier& verifier_;
  const Job& job_;
  size_t stage_;
  std::filesystem::path path_;
  const RunContext& context_;
  double seconds_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

Culprit find_culprit(verify::Verifier& verifier, const Job& job, size_t stage, const std::filesystem::path& scratch,
                     const RunContext& context) {
  const ScopedSpan span(context.progress, "verify", "replay", job.input.path.native());
  return CulpritSearch(verifier, job, stage, scratch, context).run();
}

}  // namespace onnxmill
