#pragma once

#include <filesystem>
#include <optional>

#include "batch/discovery.h"
#include "batch/run_options.h"
#include "pipeline/plan.h"
#include "support/staging.h"

namespace onnxmill {

/// What `OUT` means.
struct Destination {
  /// Outputs are named relative to this. It is empty for a file in the working directory.
  std::filesystem::path root;
  /// The name of the only output, if `OUT` is a file.
  std::optional<std::filesystem::path> single_file;
  /// Empty if no state is kept.
  std::filesystem::path state_file;
  /// Whether `OUT` has a folder for our own files. Otherwise a run leaves nothing there but outputs.
  bool has_own_folder = false;

  std::filesystem::path staging_folder() const { return has_own_folder ? root / kOwnFilePrefix / "staging" : root; }
};

/// Writes nothing. Throws UsageError.
Destination choose_destination(const RunOptions& options, const Discovery& found, const Plan& plan);

}  // namespace onnxmill
