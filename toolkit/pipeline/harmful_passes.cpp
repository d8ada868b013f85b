#include "pipeline/harmful_passes.h"

#include <map>

#include "ir/clone.h"
#include "pipeline/run_stage.h"
#include "support/error.h"
#include "target/acceptance.h"

namespace onnxmill {
namespace {

std::vector<Rejection> rejections_of(Model& model, const Target& target) {
  PassContext context(model, {}, nullptr, target);
  return Acceptance(target, context.rewriter().facts()).of(model);
}

/// A target that has the standard but for what was probed has all that the passes write without asking. And a lossy
/// stage is too costly to run twice.
bool is_worth_trying(const StagePlan& plan) {
  bool is_lossy = false;
  for_each_pass(plan.steps, [&](const Step& step) { is_lossy |= step.record->effects.precision; });
  return !is_lossy && (!plan.target->files.empty() || !plan.target->has_unlisted_standard_operators);
}

/// The optimization after which `subject` is first rejected; or, if a repair wrote that, after which anything is.
std::string_view pass_to_blame(const Model& model, const StagePlan& plan, const std::string& subject,
                               const std::stop_token& stop) {
  const auto copy = clone(model);
  std::string_view first;
  std::map<std::string, std::string_view> origins;
  const auto note = [&](const PassRun& run) {
    if (run.changes == 0) return;
    for (const Rejection& rejection : rejections_of(*clone(*copy), *plan.target)) {
      if (origins.empty() && !run.effects.any()) first = run.name;
      origins.try_emplace(rejection.subject, run.effects.any() ? "" : run.name);
    }
  };
  run_stage(*copy, plan, {.stop = stop, .observer = note});
  bool is_repair = false;
  for_each_pass(plan.steps, [&](const Step& step) {
    is_repair |= step.record->name == origins[subject] && step.record->family == "fit";
  });
  return is_repair ? first : origins[subject];
}

}  // namespace

std::optional<StagePlan> without_harmful_passes(const Model& model, const StagePlan& plan, const std::stop_token& stop,
                                                std::vector<std::string>& warnings) {
  if (!is_worth_trying(plan) || !rejections_of(*clone(model), *plan.target).empty()) return std::nullopt;
  StagePlan trial = plan;
  trial.must_suit_target = false;
  while (true) {
    const auto copy = clone(model);
    try {
      run_stage(*copy, trial, {.stop = stop});
    } catch (const ModelError&) {
      return std::nullopt;  // The real run will say why.
    }
    const std::vector<Rejection> left = rejections_of(*copy, *plan.target);
    if (left.empty()) break;
    const std::string_view pass = pass_to_blame(model, trial, left.front().subject, stop);
    if (pass.empty()) return std::nullopt;
    warnings.push_back(fmt::format("{} was left out, since the target {} would then reject a {}", pass,
                                   plan.target->name, left.front().subject));
    erase_passes(trial.steps, [&](const Step& step) { return step.record->name == pass; });
  }
  trial.must_suit_target = true;
  return trial;
}

}  // namespace onnxmill
