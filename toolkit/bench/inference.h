// What a pipeline does to a model: the latency, the size and the error of one of its outputs.
#pragma once

#include <cstddef>
#include <filesystem>

#include "bench/results.h"
#include "bench/stage_walk.h"
#include "io/load.h"
#include "pipeline/plan.h"

namespace onnxmill::bench {

struct InferenceTask {
  BenchmarkName name;
  Input input;
  Plan plan;
  size_t stage = 0;  ///< One that has an output.
  LoadOptions load;
  std::filesystem::path scratch;
};

/// Each sample has the original's latency as its calibration. Throws ModelError, also if verification fails.
Benchmark measure_inference(const InferenceTask& task, size_t repetitions);

}  // namespace onnxmill::bench
