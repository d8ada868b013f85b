#include "bench/stage_walk.h"

#include <optional>

#include "batch/steps.h"
#include "ir/clone.h"
#include "runtime/sampler.h"

namespace onnxmill::bench {

std::vector<StagePlan> stage_plans_for(const Input& input, const Plan& plan) {
  std::vector<StagePlan> stages;
  stages.reserve(plan.stages().size());
  for (size_t stage = 0; stage < plan.stages().size(); ++stage) stages.push_back(plan.stage_plan(stage, input.name));
  return stages;
}

StageWalk::StageWalk(const Input& input) : input_(input), root_(clone(*input.model)) {}

void StageWalk::run(const Plan& plan, std::span<const StagePlan> stages, const OutputVisitor& visit) {
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    const std::optional<size_t> parent = plan.stages()[stage].parent;
    const runtime::Sampler sampler(workers_, stages[stage].verify.value_or(verify::Settings()).session,
                                   {input_.file, input_.name.parent_path()}, {});
    const StageControls controls{.parent = parent ? &results_[*parent] : nullptr,
                                 .sampler = input_.file.empty() ? nullptr : &sampler};
    models_.push_back(inherit_model(plan, stage, parent ? models_[*parent] : root_));
    results_.push_back(run_stage(*models_.back(), stages[stage], controls));
    if (plan.stages()[stage].output) visit(*models_.back(), stage);
  }
}

uint64_t StageWalk::changes() const {
  uint64_t count = 0;
  for (const StageResult& result : results_) {
    for (const PassStatistics& pass : result.passes) count += pass.changes;
  }
  return count;
}

}  // namespace onnxmill::bench
