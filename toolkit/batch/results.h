// What a run did, as plain values for the reports.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "explain/trail.h"
#include "pipeline/run_stage.h"
#include "verify/verdict.h"

namespace onnxmill {

enum class Status : uint8_t {
  Ok,
  UpToDate,
  Failed,
  Skipped,    ///< Another model failed first, under `--fail-fast`.
  Cancelled,  ///< A signal came first.
  Planned,    ///< A dry run would have made it.
};

/// As the JSON report spells it.
constexpr std::string_view name_of(Status status) {
  switch (status) {
    case Status::Ok: return "ok";
    case Status::UpToDate: return "up_to_date";
    case Status::Failed: return "failed";
    case Status::Skipped: return "skipped";
    case Status::Cancelled: return "cancelled";
    case Status::Planned: return "planned";
  }
  return {};
}

/// How big a model is, subgraphs and function bodies included.
struct ModelFigures {
  uint64_t nodes = 0;
  uint64_t bytes = 0;                         ///< Side files included.
  std::map<std::string, uint64_t> operators;  ///< By `Type`, or `domain::Type` outside the default domain.
};

/// One output of one model. If it is up to date, its figures, warnings and verdict are those of the run that made it.
struct OutputResult {
  std::string input;   ///< As reached from the command line.
  std::string name;    ///< The input's path below its directory; short, for tables.
  std::string output;  ///< Below `OUT` as given.
  std::string stage;
  Status status = Status::Planned;
  /// One line, if it failed; it does not name the input. All outputs of a stage that failed carry the same line.
  std::string error;
  /// Those of the stages that this one descends from come first.
  std::vector<std::string> warnings;
  std::optional<verify::Verdict> verification;
  /// Why it had to be made, such as "the model changed"; empty if it is up to date.
  std::string reason;
  std::optional<ModelFigures> before;  ///< Of the input, if that could be read.
  std::optional<ModelFigures> after;   ///< If the output was written.
  /// From the input to this output, so loading and shared stages count for each output that they serve.
  double seconds = 0;
  /// Summed by name over the same stretch, in the order of their first runs. Empty if it is up to date.
  std::vector<PassStatistics> passes;
  /// Under `--explain`, if the passes ran to their end. They do so for an output that is up to date too.
  std::optional<explain::Trail> explanation;
};

/// What `--copy-extra` did.
struct ExtraResults {
  size_t copied = 0;  ///< In a dry run, those that would be.
  size_t up_to_date = 0;
  /// Each names its file.
  std::vector<std::string> errors;
};

struct RunResult {
  /// Sorted by input, then in the order of the stages.
  std::vector<OutputResult> outputs;
  ExtraResults extras;
  /// What went wrong after the models were done, such as that the depfile could not be written.
  std::string error;
  double seconds = 0;
  size_t jobs = 1;
};

}  // namespace onnxmill
