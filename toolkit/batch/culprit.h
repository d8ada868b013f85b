// Which pass made a model fail verification. Passes are deterministic, so running them again gives the very models that
// the first run went through.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "batch/job.h"
#include "batch/run_context.h"
#include "verify/verifier.h"

namespace onnxmill {

struct Culprit {
  std::string pass;    ///< Empty if none was found.
  std::string advice;  ///< What the search showed, in words for the user.
};

/// Bisects the runs of passes that changed the model, for at most about the `search_time` of the stage's settings.
/// `verifier` has failed the output of `stage`. The models on the way are written to `scratch`.
Culprit find_culprit(verify::Verifier& verifier, const Job& job, size_t stage, const std::filesystem::path& scratch,
                     const RunContext& context);

}  // namespace onnxmill
