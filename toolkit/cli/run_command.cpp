#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "batch/run.h"
#include "batch/signals.h"
#include "batch/standard_streams.h"
#include "cli/command.h"
#include "cli/plan_flags.h"
#include "pipeline/sections.h"
#include "report/run_reporter.h"
#include "support/error.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {
namespace {

size_t parse_jobs(const std::string& text) {
  const auto jobs = parse_integer(text);
  if (!jobs || *jobs < 1) throw UsageError("expected a number from 1 up, not \"{}\"", text);
  return static_cast<size_t>(*jobs);
}

uint64_t parse_budget(const std::string& text) {
  const auto bytes = parse_size(text);
  if (!bytes || *bytes < 1) throw UsageError("expected a size such as 512MiB or 8GB, not \"{}\"", text);
  return static_cast<uint64_t>(*bytes);
}

Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  const int64_t index = parts.size() == 2 ? parse_integer(parts[0]).value_or(0) : 0;
  const int64_t count = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
  if (index < 1 || index > count)
    throw UsageError("expected I/N with I from 1 to N, such as 1/4, not \"{}\"; shards count from 1", text);
  return {static_cast<uint64_t>(index), static_cast<uint64_t>(count)};
}

ExternalData parse_external_data(const std::string& text) {
  if (const auto mode = external_data_named(text)) return *mode;
  throw UsageError("expected auto, always or never, not \"{}\"", text);
}

bool has_failures(const RunResult& result) {
  return !result.extras.errors.empty() || std::ranges::contains(result.outputs, Status::Failed, &OutputResult::status);
}

class RunCommand : public Command {
 public:
  explicit RunCommand(const PassRegistry& passes) : passes_(passes) {}

  void declare(Flags& flags) override {
    declare_inputs(flags);
    declare_pipeline(flags);
    declare_work(flags);
    declare_reports(flags);
    flags.footer(R"(Examples:
  onnxmill run model.onnx -o small.onnx
  onnxmill run model.onnx -o fixed.onnx --dim batch=1 --opset 17
  onnxmill run zoo -o out --verify --html report.html
  onnxmill run @models.txt --base-dir zoo -o out -p mobile.yaml --shard 2/8

A rerun redoes only what has changed. The exit status is 0 if all is done, 1 if a model
failed, 2 for wrong usage or a wrong pipeline, and 128+N after signal N.)");
  }

  int run() override { return run_until_signal(std::bind_front(&RunCommand::run_until, this)); }

 private:
  using Count = Flags::Count;

  int run_until(const std::stop_token& stop) {
    if (request_.pipeline == kStandardStream && std::ranges::contains(options_.inputs.arguments, kStandardStream))
      throw UsageError("standard input cannot hold both the pipeline and the model");
    if (options_.out == kStandardStream) reserve_standard_output();
    const Plan plan = Plan::load(request_, passes_);
    options_.inputs.copy_extra |= plan.copies_extra();
    std::vector<ReportPath> reports = report_.paths();
    if (options_.depfile) reports.push_back({"--depfile", *options_.depfile});
    check_report_paths(reports);
    for (const ReportPath& report : reports) options_.reports.push_back(report.path);

    StandardStreams streams;
    streams.redirect(options_, plan, stop);

    RunReporter reporter(report_);
    for (const std::string& warning : plan.warnings()) reporter.warn(warning);
    RunResult result = run_batch(plan, options_, reporter, stop);
    streams.finish(result, stop);
    const bool is_reported = reporter.finish(result);
    return is_reported && !has_failures(result) ? kExitSuccess : kExitModelFailed;
  }

  /// The model is then all that goes there, and it has to be whole.
  void reserve_standard_output() {
    if (request_.external_data == ExternalData::Always)
      throw UsageError("--external-data always writes two files, and standard output takes only one");
    request_.external_data = ExternalData::Never;
    report_.is_standard_output_taken = true;
    report_.warnings |= !std::exchange(report_.quiet, true);
  }

  void declare_inputs(Flags& flags) {
    InputOptions& inputs = options_.inputs;
    flags.option("INPUT", "", append_to(inputs.arguments),
                 "A model, a directory to search for *.onnx, @FILE with one of those on each line, or - for a model on "
                 "standard input.",
                 Count::AtLeastOne);
    flags.group("Inputs and outputs");
    flags.option("-o,--output", "OUT", store_in(options_.out),
                 "The directory that mirrors the inputs; for one model, a name that ends in .onnx is the file itself, "
                 "and - is standard output.",
                 Count::One);
    flags.option("--include", "GLOB", append_to(inputs.includes), "Take only the models that match.", Count::Any);
    flags.option("--exclude", "GLOB", append_to(inputs.excludes), "Leave out the files that match.", Count::Any);
    flags.option("--base-dir", "DIR", store_in(inputs.base_dir), "Mirror each input's path below DIR.");
    flags.flag("--copy-extra", inputs.copy_extra, "Also copy the other files, such as tokenizers and configs.");
    flags.option(
        "--shard", "I/N", [this](const std::string& text) { options_.shard = parse_shard(text); },
        "Do only part I of N; all parts may share one OUT.");
    flags.option("--trust", "PATH", append_to(options_.trusted),
                 "Accept this file, or those in this directory, as external data wherever its symlink leads.",
                 Count::Any);
  }

  void declare_pipeline(Flags& flags) {
    flags.group("Pipeline");
    flags.option("-p,--pipeline", "PIPELINE", store_in(request_.pipeline),
                 "A YAML file, a name from `onnxmill pipelines`, or - for standard input (default: default).");
    declare_plan_flags(flags, request_);
    flags.option(
        "--external-data", "auto|always|never",
        [this](const std::string& text) { request_.external_data = parse_external_data(text); },
        "Whether weights go to NAME.onnx.data, whatever the pipeline says.");
    flags.flag("--verify", request_.verify, "Compare each output with its input in ONNX Runtime before keeping it.");
    flags.option("--data", "PATH", append_to(request_.data),
                 "Your own inputs for verification and calibration (default: those beside each model).", Count::Any);
    flags.option("--runtime", "LIBRARY", store_in(request_.runtime),
                 "Your own libonnxruntime.so to verify with, unless the pipeline names one.");
    flags.option("--keep-failed", "DIR", store_in(options_.keep_failed),
                 "Keep an output that fails verification in DIR, with the inputs that show the difference.");
    flags.flag("--check-each", options_.check_each, "Check the model after every pass, and name one that breaks it.");
  }

  void declare_work(Flags& flags) {
    flags.group("Work");
    flags.option(
        "-j,--jobs", "N", [this](const std::string& text) { options_.jobs = parse_jobs(text); },
        "How many threads to use (default: one for each core).");
    flags.option(
        "--memory-budget", "SIZE", [this](const std::string& text) { options_.memory_budget = parse_budget(text); },
        "Start models only while they fit in this (default: half of the memory).");
    flags.flag("--fail-fast", options_.fail_fast, "Stop at the first model that fails.");
    flags.flag("--force", options_.force, "Redo the outputs that are up to date too.");
    flags.flag("--dry-run", options_.dry_run, "List what would be done, and leave OUT alone.");
    flags.flag("--no-state", options_.no_state, "Always do the work, and leave nothing in OUT but the outputs.");
    flags.option("--state-dir", "DIR", store_in(options_.state_dir),
                 "Keep the record of what is up to date in DIR, and leave nothing in OUT but the outputs.");
  }

  void declare_reports(Flags& flags) {
    flags.group("Reports");
    flags.option("--report", "FILE", store_in(report_.json), "Write the results as JSON.");
    flags.option("--html", "FILE", store_in(report_.html), "Write the results as one web page.");
    flags.option("--trace", "FILE", store_in(report_.trace), "Write a Chrome trace of every stage and pass.");
    flags.option("--explain", "NODE", append_to(options_.explained),
                 "Say what the passes did to the input's nodes of this name or operator, or why they did nothing.",
                 Count::Any);
    flags.option("--depfile", "FILE", store_in(options_.depfile),
                 "Write the files that were read, as a Makefile rule.");
    flags.flag("-q,--quiet", report_.quiet, "Print errors only.");
    flags.flag("--warnings", report_.warnings, "With -q, print the warnings too.");
    flags.flag("-v,--verbose", report_.verbose, "Also say why each output is made.");
    flags.flag("--json-progress", report_.json_progress, "Show progress as lines of JSON, even with -q.");
  }

  const PassRegistry& passes_;
  PlanRequest request_;
  RunOptions options_;
  ReportOptions report_;
};

}  // namespace

std::unique_ptr<Command> make_run_command(const PassRegistry& passes) { return std::make_unique<RunCommand>(passes); }

}  // namespace onnxmill
