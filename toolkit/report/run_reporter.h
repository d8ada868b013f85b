#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "batch/results.h"
#include "report/progress_display.h"
#include "report/report_paths.h"
#include "report/trace.h"
#include "support/progress.h"

namespace onnxmill {

struct ReportOptions {
  std::optional<std::filesystem::path> json;
  std::optional<std::filesystem::path> html;
  std::optional<std::filesystem::path> trace;
  bool is_standard_output_taken = false;
  bool quiet = false;
  bool warnings = false;  ///< Even if quiet.
  bool verbose = false;
  bool json_progress = false;  ///< Even if quiet.

  std::vector<ReportPath> paths() const;
};

/// All that a run shows, while it works and afterwards.
class RunReporter final : public ProgressDisplay {
 public:
  /// Writes nothing yet.
  explicit RunReporter(ReportOptions options);

  void run_started(size_t models, uint64_t bytes) override;
  void model_busy(std::string_view model, std::string_view activity) override;
  void span_finished(const WorkSpan& span) override;
  void explain(std::string_view line) override;
  void warn(std::string_view line) override;

  /// Writes the reports and prints the summary. False if any of that failed, or the run as a whole did; it has then
  /// done the rest and said why.
  [[nodiscard]] bool finish(const RunResult& run);

 private:
  ReportOptions options_;
  std::optional<TraceWriter> trace_;
};

}  // namespace onnxmill
