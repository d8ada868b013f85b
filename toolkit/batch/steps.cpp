#include "batch/steps.h"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "batch/publish.h"
#include "batch/side_files.h"
#include "explain/tracker.h"
#include "ir/clone.h"
#include "ir/walk.h"
#include "support/error.h"

namespace onnxmill {
namespace {

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

void add_statistics(std::vector<PassStatistics>& totals, const PassStatistics& pass) {
  const auto total = std::ranges::find(totals, pass.name, &PassStatistics::name);
  if (total == totals.end()) {
    totals.push_back(pass);
    return;
  }
  total->runs += pass.runs;
  total->changes += pass.changes;
  total->seconds += pass.seconds;
  for (const auto& [pattern, count] : pass.patterns) total->patterns[pattern] += count;
  total->declined.insert_range(pass.declined);
  total->spared.append_range(pass.spared);
  total->effects |= pass.effects;
}

/// False if the stage runs only for `--explain`.
bool leads_to_writing(const Job& job, size_t stage, const RunContext& context) {
  const auto writes = [&](size_t last) {
    return job.tasks[last].must_write && std::ranges::contains(lineage_of(context.plan, last), stage);
  };
  return !context.options.dry_run && std::ranges::any_of(std::views::iota(stage, job.tasks.size()), writes);
}

void run_passes(Snapshot& snapshot, const Job& job, size_t stage, const RunContext& context) {
  History& history = snapshot.history;
  std::optional<explain::Tracker> tracker;
  if (auto bookmark = std::exchange(history.explanation, std::nullopt))
    tracker.emplace(*snapshot.model, *std::move(bookmark), context.plan.stages()[stage].name);
  const auto trace = [&](const PassRun& run) {
    if (tracker) tracker->end_pass(run.name);
    context.progress.span_finished({"pass", run.name, job.input.path.native(), run.start, run.end});
  };
  runtime::Sampler sampler = sampler_for(job, stage, context);
  if (!leads_to_writing(job, stage, context)) sampler.forbid_saving();
  StageResult result = run_stage(*snapshot.model, *job.tasks[stage].plan,
                                 {.parent = history.last_stage ? &*history.last_stage : nullptr,
                                  .sampler = &sampler,
                                  .check_each = context.options.check_each,
                                  .stop = context.stop(),
                                  .observer = trace});
  for (const PassStatistics& pass : result.passes) add_statistics(history.passes, pass);
  for (const std::string& warning : result.warnings) history.warnings.add(warning);
  if (tracker) history.explanation = std::move(*tracker).finish(result);
  history.last_stage = std::move(result);
}

void fill_in(OutputResult& result, const History& history) {
  result.status = history.failure ? history.failure->status : Status::Ok;
  if (history.failure) result.error = history.failure->message;
  if (history.original) result.before = history.original->figures;
  result.warnings = history.warnings.in_order();
  result.passes = history.passes;
  result.seconds = history.seconds;
}

}  // namespace

runtime::Sampler sampler_for(const Job& job, size_t stage, const RunContext& context) {
  const auto& verify = job.tasks[stage].plan->verify;
  return {context.workers,
          verify ? verify->session : runtime::SessionSettings(),
          {job.input.path, job.input.name.parent_path()},
          context.stop()};
}

Snapshot load_step(Job& job, const RunContext& context) {
  Snapshot snapshot;
  const Clock::time_point start = Clock::now();
  try {
    if (!job.input.error.empty()) throw ModelError("{}", job.input.error);
    const ScopedSpan span(context.progress, "io", "load", job.input.path.native());
    LoadedModel loaded = load_model(job.input.path, context.load);
    job.side_files = side_files_of(loaded);
    ModelFigures figures{.nodes = count_nodes(*loaded.model), .operators = count_operators(*loaded.model)};
    for (const auto& file : loaded.files) figures.bytes += file->size();
    snapshot.history.original = std::make_shared<const Original>(std::move(loaded.files), std::move(figures));
    snapshot.model = std::move(loaded.model);
    if (!context.options.explained.empty())
      snapshot.history.explanation = explain::start_trail(*snapshot.model, context.options.explained);
  } catch (...) {
    snapshot.history.failure = absorb_exception(context);
  }
  snapshot.history.seconds = seconds_since(start);
  return snapshot;
}

Snapshot stage_step(Job& job, size_t stage, Snapshot& parent, const RunContext& context) {
  Task& task = job.tasks[stage];
  const Stage& shape = context.plan.stages()[stage];
  Snapshot snapshot{.history = parent.history};
  History& history = snapshot.history;
  const bool writes = task.must_write && !context.options.dry_run;
  if (!history.failure) {
    const ScopedSpan span(context.progress, "stage", shape.name, job.input.path.native());
    try {
      throw_if_stopped(context.stop());
      snapshot.model = inherit_model(context.plan, stage, parent.model);
      run_passes(snapshot, job, stage, context);
      if (writes) publish(*snapshot.model, history, job, stage, context);
    } catch (...) {
      snapshot.model.reset();
      Failure failure = absorb_exception(context);
      if (failure.status == Status::Failed && job.tasks.size() > 1)
        failure.message = fmt::format("stage {}: {}", shape.name, failure.message);
      history.failure = std::move(failure);
    }
    if (shape.children.empty()) snapshot.model.reset();
    history.seconds += span.seconds();
  }
  if (writes && task.result.status != Status::UpToDate) fill_in(task.result, history);
  if (task.has_output() && history.explanation) {
    task.result.explanation = history.explanation->trail;
  } else if (task.has_output() && !writes && !context.options.explained.empty() && history.failure) {
    context.progress.warn(fmt::format("{}: cannot explain: {}", task.result.input, history.failure->message));
  }
  return snapshot;
}

std::vector<size_t> lineage_of(const Plan& plan, size_t stage) {
  std::vector<size_t> lineage;
  for (std::optional<size_t> step = stage; step; step = plan.stages()[*step].parent) lineage.push_back(*step);
  std::ranges::reverse(lineage);
  return lineage;
}

std::unique_ptr<Model> inherit_model(const Plan& plan, size_t stage, std::unique_ptr<Model>& parents_model) {
  const bool is_only_child = std::ranges::count(plan.stages(), plan.stages()[stage].parent, &Stage::parent) == 1;
  return is_only_child ? std::move(parents_model) : clone(*parents_model);
}

}  // namespace onnxmill
