#include "report/run_reporter.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <functional>
#include <set>

#include "report/html_report.h"
#include "report/json_report.h"
#include "report/summary.h"
#include "support/descriptor.h"
#include "support/error.h"
#include "support/text.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

/// Why no file could be written at `path`; empty if one could. Better said now than after a night's work.
std::string obstacle_at(const fs::path& path) {
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) return "it must name a file, not a folder";
  // A forgotten file name makes the flag take the next argument, which is mostly an input.
  if (lower_case(path.extension().native()).starts_with(".onnx")) return "that is the name of a model";
  fs::path existing = fs::absolute(path, ignored);
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  if (!fs::exists(path, ignored) && !fs::is_directory(existing, ignored)) return existing.string() + " is not a folder";
  return ::access(existing.c_str(), W_OK) == 0 ? "" : last_system_error();
}

void check_destinations(const ReportOptions& options) {
  std::set<fs::path> taken;
  const auto check = [&](std::string_view flag, const std::optional<fs::path>& path) {
    if (!path) return;
    std::string obstacle = obstacle_at(*path);
    if (!taken.insert(path->lexically_normal()).second) obstacle = "another report goes there";
    if (flag == "--html" && path->extension() == ".json") obstacle = "that is the name of a JSON file";
    if (!obstacle.empty()) throw UsageError("{}: cannot write {}: {}", flag, path->string(), obstacle);
  };
  check("--report", options.json);
  check("--html", options.html);
  check("--trace", options.trace);
}

}  // namespace

RunReporter::RunReporter(ReportOptions options) : options_(std::move(options)) {
  check_destinations(options_);
  if (options_.trace) trace_.emplace(*options_.trace);
}

void RunReporter::run_started(size_t models, uint64_t bytes) {
  if (!options_.quiet) display_.start(models, bytes);
}

void RunReporter::model_started(std::string_view model) { display_.model_started(model); }

void RunReporter::model_finished(std::string_view model, uint64_t bytes, bool failed) {
  display_.model_finished(model, bytes, failed);
}

void RunReporter::span_finished(const WorkSpan& span) {
  if (trace_) trace_->add(span);
}

void RunReporter::explain(std::string_view line) {
  if (options_.verbose) display_.print(printable(line) + '\n');
}

void RunReporter::warn(std::string_view line) { display_.print(Terminal::err().warning_line(line)); }

void RunReporter::finish(const RunResult& run) {
  display_.stop();

  // The files come first: whoever reads standard output may have gone.
  std::vector<std::string> failures;
  const auto attempt = [&](const std::function<void()>& write) {
    try {
      write();
    } catch (const ModelError& error) {
      failures.emplace_back(error.what());
    }
  };
  if (options_.json) attempt([&] { write_atomically(*options_.json, json_report(run)); });
  if (options_.html) attempt([&] { write_atomically(*options_.html, html_report(run)); });
  if (trace_) attempt([&] { trace_->finish(); });

  const Verbosity unless_quiet = options_.verbose ? Verbosity::Verbose : Verbosity::Normal;
  print_summary(run, options_.quiet ? Verbosity::Quiet : unless_quiet);
  if (!failures.empty()) throw ModelError("{}", fmt::join(failures, "; "));
}

}  // namespace onnxmill
