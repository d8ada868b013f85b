#include "report/run_reporter.h"

#include <algorithm>
#include <functional>
#include <new>

#include "report/explanation_view.h"
#include "report/html_report.h"
#include "report/json_report.h"
#include "report/summary.h"
#include "support/error.h"
#include "support/text.h"

namespace onnxmill {

std::vector<ReportPath> ReportOptions::paths() const {
  std::vector<ReportPath> all;
  if (json) all.push_back({"--report", *json});
  if (html) all.push_back({"--html", *html});
  if (trace) all.push_back({"--trace", *trace});
  return all;
}

RunReporter::RunReporter(ReportOptions options) : ProgressDisplay(options.json_progress), options_(std::move(options)) {
  if (options_.trace) trace_.emplace(*options_.trace);
}

void RunReporter::run_started(size_t models, uint64_t bytes) {
  if (!options_.quiet || options_.json_progress) start(models, bytes);
}

void RunReporter::model_busy(std::string_view model, std::string_view activity) {
  ProgressDisplay::model_busy(model, activity);
  explain(fmt::format("{}: {}", model, activity));
}

void RunReporter::span_finished(const WorkSpan& span) {
  if (trace_) trace_->add(span);
}

void RunReporter::explain(std::string_view line) {
  if (options_.verbose) print(printable(line) + '\n');
}

void RunReporter::warn(std::string_view line) { print(Terminal::err().warning_line(line)); }

bool RunReporter::finish(const RunResult& run) {
  stop();

  std::vector<std::string> failures;
  if (!run.error.empty()) failures.push_back(run.error);
  const auto attempt = [&](const std::function<void()>& write) {
    try {
      write();
    } catch (const Error& error) {
      if (!std::ranges::contains(failures, std::string_view(error.what()))) failures.emplace_back(error.what());
    } catch (const std::bad_alloc&) {
      failures.emplace_back("cannot write a report: out of memory");
    }
  };
  // The files come first: whoever reads standard output may be slow.
  if (options_.json) attempt([&] { write_json_report(*options_.json, run); });
  if (options_.html) attempt([&] { write_html_report(*options_.html, run); });
  if (trace_) attempt([&] { trace_->finish(); });

  const Verbosity unless_quiet = options_.verbose ? Verbosity::Verbose : Verbosity::Normal;
  const Verbosity if_quiet = options_.warnings ? Verbosity::Warnings : Verbosity::Quiet;
  const Summary summary = summarize(run, options_.quiet ? if_quiet : unless_quiet);
  const Terminal err = Terminal::err();
  const Terminal for_trails = options_.is_standard_output_taken ? err : Terminal::out();
  attempt([&] { for_trails.write(describe_trails(run, options_.verbose, for_trails)); });
  attempt([&] { Terminal::out().write(summary.table); });
  err.write(warn_of_unmatched(run, err) + summary.messages);
  attempt([&] { Terminal::out().write(summary.totals); });
  for (const std::string& failure : failures) err.write(err.error_line(failure));
  return failures.empty();
}

}  // namespace onnxmill
