// `-` for standard input and output. A model is read in pieces and written under another name first, so both streams go
// through a temporary file.
#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "batch/results.h"
#include "batch/run_options.h"
#include "pipeline/plan.h"
#include "support/temporary_folder.h"

namespace onnxmill {

inline constexpr std::string_view kStandardStream = "-";

class StandardStreams {
 public:
  /// If the input is `-`, saves standard input and puts that file in its place. Throws Error or Cancelled.
  void redirect_input(InputOptions& inputs, const std::stop_token& stop);
  /// The same for both the input and `OUT`.
  void redirect(RunOptions& options, const Plan& plan, const std::stop_token& stop);

  /// Sends the output, if it was made, and names the streams in the result.
  void finish(RunResult& result, const std::stop_token& stop) const;

  /// The text with `-` in the place of the temporary files.
  std::string as_given(std::string text) const;

 private:
  std::filesystem::path temporary(std::string_view name);

  std::optional<TemporaryFolder> folder_;
  std::filesystem::path input_;
  std::filesystem::path output_;
};

}  // namespace onnxmill
