#include "pipeline/run_stage.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <new>
#include <set>

#include "ir/invariants.h"
#include "pipeline/harmful_passes.h"
#include "pipeline/target_steps.h"
#include "support/error.h"
#include "support/progress.h"
#include "support/quantity.h"

namespace onnxmill {
namespace {

/// Training graphs may read any value and assign to any initializer, so no rewrite can be proven. To go without an
/// optimization is harmless; to go without a conversion is not.
void leave_training_model(const std::vector<Step>& steps, StageResult& result) {
  for_each_pass(steps, [](const Step& step) {
    if (step.record->effects.any()) {
      throw ModelError("{}: a model that holds training graphs cannot be converted; export it for inference",
                       step.record->name);
    }
  });
  result.warnings.emplace_back("the model holds training graphs, so it is left as it is");
}

class StageRunner {
 public:
  StageRunner(Model& model, const Target& target, const StageControls& controls, StageResult& result)
      : context_(model, controls.stop, controls.sampler, target), controls_(controls), result_(result) {
    if (!controls.check_each) return;
    context_.rewriter().listen_for_declines(declines_);
    context_.count_idle_patterns();
  }

  void run(const StagePlan& plan) {
    KeepMarks reserved = reserve(plan, 0);
    bool has_changed = false;
    for (size_t index = 0; index < plan.steps.size(); ++index) {
      const Step& step = plan.steps[index];
      const bool names_values = !values_named_by(step).empty();
      if (names_values) unmark_kept(context_.model(), reserved);
      const bool is_due = (!step.is_implied || has_rewritten_nodes_) && (!step.follows_change || has_changed);
      has_changed = is_due && run(step);
      if (names_values) reserved = reserve(plan, index + 1);
    }
    unmark_kept(context_.model(), reserved);
    if (plan.must_suit_target) require_acceptance(context_);
    for_each_pass(plan.steps, [this](const Step& step) { warn_if_idle(step); });
    result_.warnings.append_range(context_.warnings());
  }

 private:
  /// Keeps the values that the steps from `first` on, or later stages, will look for. Those say if one is missing.
  KeepMarks reserve(const StagePlan& plan, size_t first) {
    Keep needed{.values = plan.values_for_later};
    for (const Step& step : std::span(plan.steps).subspan(first)) needed.values.append_range(values_named_by(step));
    std::vector<std::string> missing;
    return mark_kept(context_.model(), needed, missing);
  }

  /// A built-in pipeline tries its optimizations on any model, but its conversion is what the user chose it for.
  void warn_if_idle(const Step& step) {
    const PassRecord& pass = *step.record;
    if (pass.why_idle.empty() || (step.is_built_in && !pass.effects.any())) return;
    if (std::ranges::find(result_.passes, pass.name, &PassStatistics::name)->changes > 0) return;
    context_.warn(fmt::format("{} had no effect: {}", pass.name, pass.why_idle));
  }

  /// Gives whether the step changed anything.
  bool run(const Step& step) {
    const size_t changes_before = context_.changes();
    step.is_repeat() ? repeat(step) : run_pass(step);
    return context_.changes() != changes_before;
  }

  /// Ends once every step has seen the model as it now is, which is mostly in the middle of a round.
  void repeat(const Step& loop) {
    size_t idle_steps = 0;
    size_t last_round_start = 0;
    for (int64_t round = 0; round < loop.max_rounds; ++round) {
      last_round_start = result_.runs.size();
      for (const Step& step : loop.body) {
        idle_steps = run(step) ? 0 : idle_steps + 1;
        if (idle_steps == loop.body.size()) return;
      }
    }
    std::set<std::string_view> busy;
    for (const PassRun& pass_run : std::span(result_.runs).subspan(last_round_start)) {
      if (pass_run.changes > 0) busy.insert(pass_run.name);
    }
    context_.warn(fmt::format("repeat stopped at max_rounds, after {}, while {} still made changes",
                              format_count(loop.max_rounds, "round"), fmt::join(busy, ", ")));
  }

  void run_pass(const Step& step) {
    throw_if_stopped(controls_.stop);
    const size_t changes_before = context_.changes();
    PassRun pass_run{.name = step.record->name, .effects = step.record->effects, .start = Clock::now()};
    if (step.record->limits) pass_run.effects.limits = step.record->limits(step.options);
    if (step.record->frozen_inputs) pass_run.effects.frozen_inputs = step.record->frozen_inputs(step.options);
    call(step);
    pass_run.end = Clock::now();
    pass_run.changes = context_.changes() - changes_before;
    if (pass_run.changes > 0) context_.model().mark_edited();
    has_rewritten_nodes_ |= pass_run.changes > 0 && step.record->rewrites_nodes();

    if (controls_.check_each) {
      if (const auto fault = find_broken_invariant(context_.model())) {
        throw ModelError("{0} broke the model: {1}; this is a bug in onnxmill, which --skip {0} avoids", pass_run.name,
                         *fault);
      }
    }
    record(pass_run);
    if (controls_.observer) controls_.observer(pass_run);
  }

  void call(const Step& step) {
    const std::string_view name = step.record->name;
    try {
      step.pass(context_);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      throw ModelError("{}: {}", name, error.what());
    } catch (const std::bad_alloc&) {
      throw ModelError("{}: out of memory", name);
    } catch (const std::exception& error) {
      throw ModelError("{0}: {1}; this is a bug in onnxmill, which --skip {0} avoids", name, error.what());
    }
  }

  void record(const PassRun& pass_run) {
    result_.runs.push_back(pass_run);
    auto statistics = std::ranges::find(result_.passes, pass_run.name, &PassStatistics::name);
    if (statistics == result_.passes.end()) {
      statistics = result_.passes.insert(statistics, {.name = std::string(pass_run.name)});
    }
    ++statistics->runs;
    statistics->effects |= pass_run.effects;
    statistics->spared.append_range(context_.take_spared());
    statistics->changes += pass_run.changes;
    statistics->seconds += std::chrono::duration<double>(pass_run.end - pass_run.start).count();
    for (Decline& decline : std::exchange(declines_, {})) statistics->declined.insert(std::move(decline.reason));
    for (const auto& [pattern, count] : context_.take_pattern_counts()) statistics->patterns[pattern] += count;
  }

  PassContext context_;
  const StageControls& controls_;
  StageResult& result_;
  bool has_rewritten_nodes_ = false;
  std::vector<Decline> declines_;
};

}  // namespace

StageResult run_stage(Model& model, const StagePlan& plan, const StageControls& controls) {
  StageResult result;
  if (controls.parent) unmark_kept(model, controls.parent->keep_marks);
  result.keep_marks = mark_kept(model, plan.keep, result.warnings);

  if (controls.check_each) {
    if (const auto fault = find_broken_invariant(model))
      throw ModelError("the model was invalid before any pass ran: {}", *fault);
  }
  if (plan.steps.empty()) return result;  // A PassContext would load the schemas for nothing.
  if (model.has_training_info) {
    leave_training_model(plan.steps, result);
  } else {
    const auto harmless =
        plan.must_suit_target ? without_harmful_passes(model, plan, controls.stop, result.warnings) : std::nullopt;
    StageRunner(model, plan.target ? *plan.target : portable_target(), controls, result)
        .run(harmless ? *harmless : plan);
  }
  return result;
}

}  // namespace onnxmill
