// Results and comparisons as tables.
#pragma once

#include <string>

#include "bench/comparison.h"
#include "bench/results.h"
#include "report/terminal.h"

namespace onnxmill::bench {

/// Three digits and a unit, from "12.3 ns" to "1.23 s".
std::string format_time(double seconds);
/// Such as "0.62x".
std::string format_ratio(double ratio);
/// Two digits of a relative error.
std::string format_error(double error);

/// A row for each subject, over all its inputs; with `verbose`, also one for each pattern and each input. Inference has
/// a table of its own.
std::string results_table(const Results& results, bool verbose, const Terminal& terminal);

/// A line for each failure. One that all the benchmarks of a model share is given once.
std::string failure_lines(const Results& results, const Terminal& terminal);

/// A row for each subject, and for each input that regressed or could not be compared; then the verdict.
std::string comparison_table(const Comparison& comparison, bool verbose, const Terminal& terminal);

}  // namespace onnxmill::bench
