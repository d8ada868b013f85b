#include "report/verdict_view.h"

#include <fmt/format.h>

#include "report/table.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {

Colour colour_of(verify::Outcome outcome) {
  if (outcome == verify::Outcome::NotVerified) return Colour::Yellow;
  return outcome == verify::Outcome::Passed ? Colour::Green : Colour::Red;
}

std::string describe_verdict(const verify::Verdict& verdict, const Terminal& terminal) {
  using enum Table::Align;
  Table table({{"Output"}, {"Absolute error", Right}, {"Relative error", Right}, {"Cosine", Right}, {""}});
  for (const verify::OutputFigures& output : verdict.outputs) {
    table.add_row({{output.name},
                   {fmt::format("{:.3g}", output.max_absolute_error)},
                   {fmt::format("{:.3g}", output.max_relative_error)},
                   {fmt::format("{:.6f}", output.cosine_similarity)},
                   {output.matches ? "" : "differs", Colour::Red}});
  }
  std::string text = verdict.outputs.empty() ? "" : table.render(terminal) + '\n';
  text += terminal.paint(name_of(verdict.outcome), colour_of(verdict.outcome));
  if (verdict.outcome != verify::Outcome::Passed) return fmt::format("{}: {}\n", text, printable(verdict.reason));
  return fmt::format("{} on {} of inputs\n", text, format_count(verdict.samples, "set"));
}

}  // namespace onnxmill
