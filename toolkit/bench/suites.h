// Which benchmarks there are.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "batch/discovery.h"
#include "bench/workload.h"
#include "io/load.h"
#include "pipeline/plan.h"

namespace onnxmill::bench {

struct NamedPlan {
  std::string subject;
  Plan plan;
};

/// Load, each registered pass, the pipelines and save, on generated graphs of each size. Files go in `scratch`.
std::vector<Group> generated_suite(const PassRegistry& passes, std::span<const size_t> sizes,
                                   std::span<const NamedPlan> pipelines, const std::filesystem::path& scratch);

/// The same on each model. A pass of the pipeline is timed where it stands; any other alone, if it needs no options.
std::vector<Group> model_suite(const PassRegistry& passes, std::span<const FoundFile> models, const NamedPlan& pipeline,
                               const LoadOptions& load, const std::filesystem::path& scratch);

/// Each output of the pipeline on each model, in ONNX Runtime.
std::vector<Group> inference_suite(std::span<const FoundFile> models, const Plan& plan, const LoadOptions& load,
                                   const std::filesystem::path& scratch);

}  // namespace onnxmill::bench
