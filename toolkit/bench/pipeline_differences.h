#pragma once

#include <string>
#include <vector>

#include "bench/results.h"

namespace onnxmill::bench {

/// A clause for each way in which the two runs' pipelines are known to differ, such as "default has lost fold_shapes".
std::vector<std::string> pipeline_differences(const Results& base, const Results& now);

}  // namespace onnxmill::bench
