#pragma once

#include <string>

#include "batch/results.h"

namespace onnxmill {

/// One page that needs no other file: `page/` with the JSON report inside.
std::string html_report(const RunResult& run);

}  // namespace onnxmill
