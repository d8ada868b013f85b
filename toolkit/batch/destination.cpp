#include "batch/destination.h"

#include <algorithm>
#include <system_error>

#include "io/text.h"
#include "support/error.h"

namespace onnxmill {

namespace fs = std::filesystem;

Destination choose_destination(const RunOptions& options, const Discovery& found, const Plan& plan) {
  const fs::path& out = options.out;
  if (out.empty()) throw UsageError("the output's path is empty");
  if (options.no_state && options.state_dir) throw UsageError("give --state-dir or --no-state, not both");
  const fs::path state_elsewhere = options.state_dir ? fs::absolute(*options.state_dir / "state") : fs::path();
  std::error_code ignored;
  const fs::file_status status = fs::status(out, ignored);

  if (fs::is_directory(status) || !(is_onnx_path(out) || is_text_path(out))) {
    if (fs::exists(status) && !fs::is_directory(status))
      throw UsageError("{} is not a directory, and only a name that ends in .onnx is an output file", out.string());
    if (options.no_state || options.state_dir) return {.root = out, .state_file = state_elsewhere};
    return {.root = out, .state_file = out / kOwnFilePrefix / "state", .has_own_folder = true};
  }
  if (!found.is_single_file) {
    throw UsageError("{0} names one output file, which takes one model file as input; for a directory, write {0}/",
                     out.string());
  }
  const auto outputs =
      std::ranges::count_if(plan.stages(), [](const Stage& stage) { return stage.output.has_value(); });
  if (outputs > 1)
    throw UsageError("{} names one output file, but the pipeline has {} outputs; name a directory", out.string(),
                     outputs);
  return {.root = out.parent_path(), .single_file = out.filename(), .state_file = state_elsewhere};
}

}  // namespace onnxmill
