#include "report/verdict_view.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {

Colour colour_of(verify::Outcome outcome) {
  if (outcome == verify::Outcome::NotVerified) return Colour::Yellow;
  return outcome == verify::Outcome::Passed ? Colour::Green : Colour::Red;
}

std::vector<Table::Cell> loss_cells(std::span<const verify::OutputFigures> outputs) {
  std::optional<double> error;
  std::optional<double> cosine;
  std::optional<double> top1;
  std::optional<double> divergence;
  for (const verify::OutputFigures& output : outputs) {
    error = std::max(error, output.relative_error);
    cosine = std::min(cosine.value_or(1), output.cosine_similarity);
    if (output.top1_agreement) top1 = std::min(top1.value_or(1), *output.top1_agreement);
    divergence = std::max(divergence, output.kl_divergence);
  }
  return {{error ? fmt::format("{:.2g}", *error) : ""},
          {cosine ? fmt::format("{:.6f}", *cosine) : ""},
          {top1 ? fmt::format("{:.1f}%", 100 * *top1) : ""},
          {divergence ? fmt::format("{:.2g}", *divergence) : ""}};
}

std::vector<Table::Column> loss_columns() {
  using enum Table::Align;
  return {{"Error", Right}, {"Cosine", Right}, {"Top-1", Right}, {"KL", Right}};
}

std::string describe_verdict(const verify::Verdict& verdict, const Terminal& terminal) {
  using enum Table::Align;
  std::vector<Table::Column> columns{{"Output"}, {"Largest difference", Right}};
  columns.append_range(loss_columns());
  columns.insert(columns.end(), {{"Noise", Right}, {""}});
  Table table(std::move(columns));
  for (const verify::OutputFigures& output : verdict.outputs) {
    std::vector<Table::Cell> row{{output.name}, {fmt::format("{:.3g}", output.max_absolute_error)}};
    row.append_range(loss_cells({&output, 1}));
    row.push_back({output.noise ? fmt::format("{:.2g}", *output.noise) : ""});
    row.push_back({output.matches ? "" : "differs", Colour::Red});
    table.add_row(std::move(row));
  }
  std::string text = verdict.outputs.empty() ? "" : table.render(terminal) + '\n';
  if (!verdict.runtime.empty()) text += fmt::format("ONNX Runtime {}\n", printable(verdict.runtime));
  text += terminal.paint(name_of(verdict.outcome), colour_of(verdict.outcome));
  if (verdict.outcome != verify::Outcome::Passed) return fmt::format("{}: {}\n", text, printable(verdict.reason));
  const std::string edge_cases = verdict.edge_cases > 0 ? " and " + format_count(verdict.edge_cases, "edge case") : "";
  return fmt::format("{} on {} of inputs{}\n", text, format_count(verdict.samples, "set"), edge_cases);
}

}  // namespace onnxmill
