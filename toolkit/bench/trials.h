// The things that are timed. All of them throw ModelError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "bench/stage_walk.h"
#include "bench/workload.h"
#include "io/load.h"
#include "pipeline/plan.h"

namespace onnxmill::bench {

std::string subject_of(const PassRecord& pass);
/// `pipeline` is a built-in name or a file.
std::string subject_of_pipeline(std::string_view pipeline);

/// Of the model's file and its side files.
uint64_t bytes_of(const LoadedModel& loaded);

Trial load_trial(const std::filesystem::path& path, const LoadOptions& options);

/// One run of the pass. It starts without facts, so its time includes the shape inference that it asks for.
Trial pass_trial(const Input& input, Pass pass);

/// Every stage of the plan, with the forks between them.
Trial pipeline_trial(const Input& input, const Plan& plan, bool with_shares);

/// Writes every output of the plan, in turn, to `path`. Weights that passes derived are computed only now.
Trial save_trial(const Input& input, const Plan& plan, const std::filesystem::path& path);

}  // namespace onnxmill::bench
