#pragma once

#include <string>

#include "batch/results.h"
#include "batch/run_context.h"

namespace onnxmill {

/// Why a piece of work was not done. It travels to whatever depended on that work.
struct Failure {
  Status status = Status::Failed;
  std::string message;  ///< Empty unless the status is Failed.
};

/// For work that the run's halt has cut short, or kept from starting.
Failure halted(const RunContext& context);

/// For the exception that is being handled, whatever it is. Under `--fail-fast`, it halts the run.
Failure absorb_exception(const RunContext& context);

}  // namespace onnxmill
