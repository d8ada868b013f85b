#pragma once

#include <cstdint>

#include "batch/results.h"

namespace onnxmill {

enum class Verbosity : uint8_t {
  Quiet,    ///< Only failures, and models that could not be verified.
  Normal,   ///< No rows for what is up to date, and a warning that many models share is cut short.
  Verbose,  ///< Everything.
};

/// Prints the table and the totals to standard output, and warnings and failures to standard error.
void print_summary(const RunResult& run, Verbosity verbosity);

}  // namespace onnxmill
