// What happens to one model: it is loaded, and then each stage takes it from its parent. No step throws.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "batch/failure.h"
#include "batch/job.h"
#include "batch/run_context.h"
#include "explain/journal.h"
#include "ir/model.h"
#include "pipeline/plan.h"
#include "pipeline/run_stage.h"
#include "runtime/sampler.h"

namespace onnxmill {

/// The files that a model was read from, and what it was like.
struct Original {
  std::vector<std::shared_ptr<const InputFile>> files;
  ModelFigures figures;
};

/// All that has happened to a model, from loading it up to some stage.
struct History {
  std::shared_ptr<const Original> original;  ///< Null if it could not be loaded.
  std::optional<StageResult> last_stage;
  std::vector<PassStatistics> passes;
  Warnings warnings;
  std::optional<explain::Bookmark> explanation;
  double seconds = 0;
  std::optional<Failure> failure;
};

/// What one step hands to the stages that follow it.
struct Snapshot {
  std::unique_ptr<Model> model;  ///< Null after a failure.
  History history;
};

Snapshot load_step(Job& job, const RunContext& context);

/// Runs the stage's passes, writes, verifies and commits its output if that is due, and fills in its task's result.
/// Stages that have one parent may run at once.
Snapshot stage_step(Job& job, size_t stage, Snapshot& parent, const RunContext& context);

/// For the passes of a stage. It has the runtime and the custom operators that the stage verifies with.
runtime::Sampler sampler_for(const Job& job, size_t stage, const RunContext& context);

/// The stages from the input down to `stage`, which comes last.
std::vector<size_t> lineage_of(const Plan& plan, size_t stage);

/// An only child takes its parent's model, and any other gets a fork. That depends on the plan and not on which
/// stages have work, so a partial rerun takes the same steps as a full run.
std::unique_ptr<Model> inherit_model(const Plan& plan, size_t stage, std::unique_ptr<Model>& parents_model);

}  // namespace onnxmill
