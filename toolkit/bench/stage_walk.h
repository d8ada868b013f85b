// Takes a model through the stages of a pipeline, as a batch run does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/plan.h"
#include "pipeline/run_stage.h"
#include "runtime/worker_pool.h"

namespace onnxmill::bench {

struct Input {
  std::shared_ptr<const Model> model;
  std::function<uint64_t()> count_bytes;
  std::filesystem::path name;  ///< What a pipeline's overrides see.
  std::filesystem::path file;  ///< Its samples are looked for from here. Empty for a generated graph.
};

std::vector<StagePlan> stage_plans_for(const Input& input, const Plan& plan);

/// The models live as long as this does, so that freeing them is not timed.
class StageWalk {
 public:
  using OutputVisitor = std::function<void(const Model&, size_t stage)>;

  /// `input` must outlive this.
  explicit StageWalk(const Input& input);

  /// Throws ModelError.
  void run(const Plan& plan, std::span<const StagePlan> stages, const OutputVisitor& visit);

  /// By stage, as far as they have run.
  std::span<const StageResult> results() const { return results_; }
  uint64_t changes() const;

 private:
  const Input& input_;
  runtime::WorkerPool workers_;
  std::unique_ptr<Model> root_;
  std::vector<std::unique_ptr<Model>> models_;
  std::vector<StageResult> results_;
};

}  // namespace onnxmill::bench
