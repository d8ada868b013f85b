#include "report/check_view.h"

#include <algorithm>

#include "report/json_writer.h"
#include "report/table.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {
namespace {

std::string_view status_of(const CheckResult& result) {
  if (!result.error.empty()) return "failed";
  if (result.is_accepted()) return "accepted";
  return result.is_repairable() ? "repairable" : "rejected";
}

std::string describe_check(const CheckResult& result, const Terminal& terminal) {
  const Colour colour = result.is_accepted() ? Colour::Green : result.is_repairable() ? Colour::Yellow : Colour::Red;
  std::string text =
      fmt::format("{}: {}\n", printable(result.path.native()), terminal.paint(status_of(result), colour));
  Table table({{"Count", Table::Align::Right}, {"What"}, {"Why"}, {"First place"}, {"Remedy"}});
  for (const Objection& finding : result.findings) {
    table.add_row({{format_count(finding.count)},
                   {finding.subject},
                   {finding.reason + (finding.is_left_by_repairs ? ", after the repairs" : "")},
                   {finding.first_place},
                   {finding.is_repairable ? "run repairs it" : finding.remedy}});
  }
  if (!result.findings.empty()) text += table.render(terminal, 2);
  if (!result.repair_error.empty()) text += fmt::format("  run would fail: {}\n", printable(result.repair_error));
  if (!result.error.empty()) text += fmt::format("  {}\n", printable(result.error));
  return text;
}

}  // namespace

std::string describe_checks(std::span<const CheckResult> results, const Target& target, const Terminal& terminal) {
  std::string text;
  for (const CheckResult& result : results) text += describe_check(result, terminal);
  const auto count = [&](std::string_view status) { return std::ranges::count(results, status, status_of); };
  return fmt::format("{}\n{}{}: {} accepted, {} repairable, {} rejected, {} failed\n", text, printable(target.name),
                     target.is_tested ? "" : " (untested)", count("accepted"), count("repairable"), count("rejected"),
                     count("failed"));
}

std::string checks_json(std::span<const CheckResult> results, const Target& target) {
  JsonWriter json(/*spread_depth=*/4);
  json.begin_object().field("version", 1).field("target", target.name).field("runtime", target.runtime);
  json.field("tested", target.is_tested).key("models").begin_list();
  for (const CheckResult& result : results) {
    json.begin_object().field("path", result.path.native()).field("status", status_of(result));
    json.text_or_null("error", result.error.empty() ? result.repair_error : result.error);
    json.key("findings").begin_list();
    for (const Objection& finding : result.findings) {
      json.begin_object().field("subject", finding.subject).field("reason", finding.reason);
      json.field("count", finding.count).field("first_place", finding.first_place);
      json.field("repairable", finding.is_repairable).field("after_repairs", finding.is_left_by_repairs);
      json.text_or_null("remedy", finding.remedy);
      json.end();
    }
    json.end().end();
  }
  return json.end().end().take();
}

}  // namespace onnxmill
