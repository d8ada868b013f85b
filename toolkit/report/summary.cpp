#include "report/summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/table.h"
#include "report/totals.h"
#include "report/verdict_view.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {
namespace {

std::string in_words(Status status) {
  std::string words(name_of(status));
  std::ranges::replace(words, '_', ' ');
  return words;
}

using onnxmill::colour_of;

Colour colour_of(Status status) {
  switch (status) {
    case Status::Ok: return Colour::Green;
    case Status::Failed: return Colour::Red;
    case Status::UpToDate: return Colour::Dim;
    default: return Colour::Yellow;
  }
}

std::string change(uint64_t before, uint64_t after) {
  if (before == after || before == 0) return before == after ? "0%" : "";
  return fmt::format("{:+.1f}%", 100 * (static_cast<double>(after) / static_cast<double>(before) - 1));
}

bool is_shown(const OutputResult& output, Verbosity verbosity) {
  return output.status != Status::UpToDate || verbosity == Verbosity::Verbose;
}

std::vector<Table::Cell> row_of(const OutputResult& output, bool names_stage) {
  const auto& before = output.before;
  const auto& after = output.after;
  const auto& verdict = output.verification;
  std::vector<Table::Cell> row{
      {output.name},
      {names_stage ? output.stage : ""},
      {in_words(output.status), colour_of(output.status)},
      {before ? format_count(before->nodes) : ""},
      {after ? format_count(after->nodes) : ""},
      {before && after ? change(before->nodes, after->nodes) : ""},
      {before ? format_size(before->bytes) : ""},
      {after ? format_size(after->bytes) : ""},
      {output.seconds > 0 ? format_duration(output.seconds) : ""},
      verdict ? Table::Cell{std::string(name_of(verdict->outcome)), colour_of(verdict->outcome)} : Table::Cell{},
  };
  row.append_range(
      loss_cells(verdict && verdict->is_lossy ? verdict->outputs : std::span<const verify::OutputFigures>()));
  row.push_back({output.status == Status::Planned ? output.output : ""});
  return row;
}

std::string table_of(const RunResult& run, Verbosity verbosity, const Terminal& terminal) {
  using enum Table::Align;
  std::vector<Table::Column> columns{
      {"Model"},         {"Stage"},          {"Status"},          {"Nodes in", Right}, {"Nodes out", Right},
      {"Change", Right}, {"Size in", Right}, {"Size out", Right}, {"Time", Right},     {"Verification"}};
  columns.append_range(loss_columns());
  columns.push_back({"Output"});
  Table table(std::move(columns));
  const bool names_stage = std::ranges::any_of(
      run.outputs, [&](const OutputResult& output) { return output.stage != run.outputs[0].stage; });
  for (const OutputResult& output : run.outputs) {
    if (is_shown(output, verbosity)) table.add_row(row_of(output, names_stage));
  }
  return table.render(terminal);
}

/// "3 ok, 1 failed", without the kinds of which there are none.
template <class Kinds, class Name>
std::string tally(const Totals& totals, const Kinds& kinds, const Name& name, const Terminal& terminal) {
  std::vector<std::string> parts;
  for (const auto kind : kinds) {
    if (totals.count(kind) == 0) continue;
    parts.push_back(
        terminal.paint(fmt::format("{} {}", format_count(totals.count(kind)), name(kind)), colour_of(kind)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string runtimes_of(const RunResult& run) {
  std::set<std::string> versions;
  for (const OutputResult& output : run.outputs) {
    if (output.verification && !output.verification->runtime.empty())
      versions.insert(printable(output.verification->runtime));
  }
  return versions.empty() ? "" : fmt::format(" (ONNX Runtime {})", fmt::join(versions, ", "));
}

std::string totals_of(const RunResult& run, const Terminal& terminal) {
  const Totals totals(run);
  std::string text = format_count(totals.models, "model");
  if (run.outputs.size() != totals.models) text += ", " + format_count(run.outputs.size(), "output");
  text += " in " + format_duration(run.seconds);
  if (!run.outputs.empty()) text += ": " + tally(totals, kStatuses, in_words, terminal);
  text += '\n';

  if (totals.bytes_in > 0) {
    text += fmt::format("Nodes {} -> {} ({}), size {} -> {} ({})\n", format_count(totals.nodes_in),
                        format_count(totals.nodes_out), change(totals.nodes_in, totals.nodes_out),
                        format_size(totals.bytes_in), format_size(totals.bytes_out),
                        change(totals.bytes_in, totals.bytes_out));
  }
  const std::string verdicts = tally(totals, kOutcomes, verify::name_of, terminal);
  if (!verdicts.empty()) text += fmt::format("Verification: {}{}\n", verdicts, runtimes_of(run));

  const ExtraResults& extras = run.extras;
  if (extras.copied + extras.up_to_date + extras.errors.size() > 0) {
    text += fmt::format("Other files: {} {}, {} up to date, {} failed\n", format_count(extras.copied),
                        totals.count(Status::Planned) > 0 ? "to copy" : "copied", format_count(extras.up_to_date),
                        format_count(extras.errors.size()));
  }
  return text;
}

/// Outputs that share a stage share its messages, which are to appear once for the model.
class SaidOnce {
 public:
  bool is_new(const OutputResult& output, std::string_view message) {
    if (input_ != output.input) said_.clear();
    input_ = output.input;
    return said_.emplace(message).second;
  }

 private:
  std::string_view input_;
  std::set<std::string_view> said_;
};

std::string warnings_of(const RunResult& run, Verbosity verbosity, const Terminal& terminal) {
  constexpr size_t kMaxModelsPerWarning = 3;
  SaidOnce said;
  std::map<std::string_view, size_t> models_warned;
  std::string text;
  for (const OutputResult& output : run.outputs) {
    if (verbosity == Verbosity::Quiet || !is_shown(output, verbosity)) continue;
    for (const std::string& warning : output.warnings) {
      if (!said.is_new(output, warning)) continue;
      if (verbosity != Verbosity::Verbose && ++models_warned[warning] > kMaxModelsPerWarning) continue;
      text += terminal.warning_line(fmt::format("{}: {}", output.input, warning));
    }
  }
  for (const auto& [warning, models] : models_warned) {
    if (models <= kMaxModelsPerWarning) continue;
    const std::string others = format_count(models - kMaxModelsPerWarning, "more model");
    text += terminal.warning_line(fmt::format("{}, which -v names: {}", others, warning));
  }
  return text;
}

std::string failures_of(const RunResult& run, const Terminal& terminal) {
  SaidOnce said;
  std::string unverified;
  std::string failed;
  for (const OutputResult& output : run.outputs) {
    const auto& verdict = output.verification;
    if (output.status == Status::Failed) {
      if (said.is_new(output, output.error)) failed += terminal.error_line(output.input + ": " + output.error);
    } else if (verdict && verdict->outcome == verify::Outcome::NotVerified && said.is_new(output, verdict->reason)) {
      unverified += terminal.warning_line(fmt::format("{}: not verified: {}", output.input, verdict->reason));
    }
  }
  for (const std::string& error : run.extras.errors) failed += terminal.error_line(error);
  return unverified + failed;
}

}  // namespace

Summary summarize(const RunResult& run, Verbosity verbosity) {
  const Terminal out = Terminal::out();
  const Terminal err = Terminal::err();
  Summary summary{.messages = warnings_of(run, verbosity, err) + failures_of(run, err)};
  if (verbosity < Verbosity::Normal) return summary;
  summary.table = table_of(run, verbosity, out);
  if (!summary.table.empty()) summary.table += '\n';
  summary.totals = totals_of(run, out);
  return summary;
}

}  // namespace onnxmill
