// A series of runs as one small chart for each subject, and three for inference. The files need no script, font or
// network.
#pragma once

#include <span>
#include <string>

#include "bench/results.h"

namespace onnxmill::bench {

/// A run that regressed from the one before it, by `threshold`, is marked.
std::string chart_svg(std::span<const Results> runs, double threshold);
/// The same charts, in as many columns as the window has room for.
std::string chart_html(std::span<const Results> runs, double threshold);

}  // namespace onnxmill::bench
