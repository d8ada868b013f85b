#pragma once

#include <cstdint>
#include <string>

#include "batch/results.h"

namespace onnxmill {

enum class Verbosity : uint8_t {
  Quiet,     ///< Only failures, and models that could not be verified.
  Warnings,  ///< The warnings too.
  Normal,    ///< No rows for what is up to date, and a warning that many models share is cut short.
  Verbose,   ///< Everything.
};

/// What a run prints in the end, in this order, so that the messages do not scroll away.
struct Summary {
  std::string table;     ///< For standard output.
  std::string messages;  ///< Warnings and failures, for standard error.
  std::string totals;    ///< For standard output.
};

Summary summarize(const RunResult& run, Verbosity verbosity);

}  // namespace onnxmill
