#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "ir/model.h"
#include "pipeline/keep.h"
#include "pipeline/plan.h"

namespace onnxmill {

/// The sum over all runs of one pass in one stage.
struct PassStatistics {
  std::string name;
  Effects effects;
  size_t runs = 0;
  size_t changes = 0;
  double seconds = 0;
  /// How often each pattern fired. Those that never did are listed only under `check_each`.
  std::map<std::string, size_t> patterns;
  /// Under `check_each`: the reasons for which it left nodes alone.
  std::set<std::string> declined;
  std::vector<Spared> spared;
};

/// One run of one pass.
struct PassRun {
  std::string_view name;  ///< Lives as long as the plan.
  Effects effects;
  size_t changes = 0;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
};

struct StageResult {
  std::vector<PassStatistics> passes;  ///< In the order of their first runs.
  std::vector<PassRun> runs;           ///< In order; the same on every replay, times aside.
  std::vector<std::string> warnings;
  KeepMarks keep_marks;
};

struct StageControls {
  /// The result of the stage that made this model, if one did. What only its `keep` protected is set free.
  const StageResult* parent = nullptr;
  /// For passes that run the model; null if there is no runtime or file to do that with.
  const runtime::Sampler* sampler = nullptr;
  /// Checks the model's invariants after each pass, and names the pass that broke one.
  bool check_each = false;
  std::stop_token stop;
  /// Called on this thread after each pass run that returns.
  std::function<void(const PassRun&)> observer;
};

/// Runs the stage's passes on the model, in place. Throws Cancelled, or a ModelError that names the pass; the model is
/// then of no further use.
StageResult run_stage(Model& model, const StagePlan& plan, const StageControls& controls = {});

}  // namespace onnxmill
