// The flags that add to any pipeline: `--input-shape`, `--dim`, `--opset` and `--pass`.
//
// Where a pass goes follows from the effects in its record. On the way from the input to each output come:
//
//   1. the input shapes, and the other passes that fix inputs or cut the graph
//   2. the opset, if it rises, since a newer opset has more to fuse into
//   3. the pipeline's optimizations, with the added ones before and after them; fusions only after
//   4. the opset, if it falls, since optimizing makes constant what older opsets need as attributes
//   5. float16, then quantization, then changes of names and metadata
//
// Whenever an addition after 3 changes the model, the pipeline's optimizations run again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/adjustments.h"
#include "pipeline/plan.h"
#include "pipeline/source.h"

namespace onnxmill {

class Additions {
 public:
  /// May add stages to `source`. Throws UsageError.
  Additions(const PlanRequest& request, const PassRegistry& passes, PipelineSource& source);

  /// Throws UsageError if `--set` or `--skip` would undo `--opset`.
  void check(const Adjustments& command_line) const;

  /// `steps` are those of that stage of the source.
  void apply(size_t stage, std::vector<Step>& steps) const;

  /// With `--opset`, a target that loads only that opset, so that neither a repair nor quantization moves away from it.
  /// Null stands for the portable one. Throws UsageError if the target lacks the opset.
  std::shared_ptr<const Target> narrow(std::shared_ptr<const Target> target) const;

  /// What was asked for in vain, by the flags or by the pipeline that they overrule.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void add_opset(const std::string& text, const PassRegistry& passes, const PipelineSource& source);
  void add_pass(const Step& step, PipelineSource& source);
  void apply_shapes(bool starts_from_input, std::vector<Step>& steps) const;
  void insert_around_optimizations(const std::vector<Step>& added, std::vector<Step>& steps) const;

  std::optional<Step> shapes_;
  std::optional<Step> opset_;
  struct StageAdditions {
    bool starts_from_input = false;
    std::vector<Step> passes;
  };
  std::vector<StageAdditions> stages_;
  std::vector<std::string> warnings_;
};

}  // namespace onnxmill
