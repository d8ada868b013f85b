#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include "bench/commands.h"
#include "bench/request.h"
#include "bench/result_file.h"
#include "bench/views.h"
#include "support/error.h"
#include "support/quantity.h"
#include "support/text.h"
#include "support/whole_file.h"

namespace onnxmill::bench {
namespace {

size_t parse_count(const std::string& text, int64_t most) {
  const auto count = parse_integer(text);
  if (!count || *count < 1 || *count > most) {
    throw UsageError("expected a number from 1 to {}, not \"{}\"", format_count(most), text);
  }
  return static_cast<size_t>(*count);
}

std::vector<size_t> parse_sizes(const std::string& text) {
  std::set<size_t> sizes;
  for (const std::string& piece : split(text, ',')) sizes.insert(parse_count(piece, 10'000'000));
  if (sizes.empty()) throw UsageError("expected node counts such as 1000,10000");
  return {sizes.begin(), sizes.end()};
}

bool is_absent_or_empty(const std::filesystem::path& path) {
  std::error_code error;
  return !std::filesystem::exists(path, error) || std::filesystem::file_size(path, error) == 0;
}

/// A slip of the hand must not cost a model or a pipeline.
void require_replaceable(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) throw UsageError("{} is a folder, not a file", path.string());
  if (!std::filesystem::is_regular_file(path, error) || is_absent_or_empty(path)) return;
  if (lower_case(path.extension().native()) != ".json") {
    throw UsageError("{} exists and is not a .json file, so it is not replaced", path.string());
  }
}

class RunCommand : public Command {
 public:
  explicit RunCommand(const PassRegistry& passes) : request_{.passes = passes} {}

  void declare(Flags& flags) override {
    declare_inputs(flags);
    declare_work(flags);
    declare_results(flags);
    flags.footer(R"(The exit status is 1 if a benchmark failed or regressed, and 2 for wrong usage.)");
  }

  int run() override {
    const Terminal out = Terminal::out();
    if (lists_) {
      for (const BenchmarkName& name : list_benchmarks(request_)) out.write(name.text() + '\n');
      return kExitSuccess;
    }
    if (output_) require_replaceable(*output_);
    const std::optional<Results> base = check_baseline();
    const Results results = measure();
    const bool has_failures = std::ranges::any_of(results.benchmarks, &Benchmark::failed);
    if (output_) write_atomically(*output_, results_json(results));
    if (!base) out.write(results_table(results, verbose_, out));
    Terminal::err().write(failure_lines(results, Terminal::err()));
    if (updates_) {
      if (has_failures) throw Error("{} stays as it was, since some benchmarks failed", baseline_->string());
      write_atomically(*baseline_, results_json(results));
      out.write(fmt::format("\nRecorded the baseline {}\n", printable(baseline_->native())));
    }
    const int status = base ? report_comparison(*base, results, threshold_, verbose_) : kExitSuccess;
    return has_failures ? kExitModelFailed : status;
  }

 private:
  using Count = Flags::Count;

  void declare_inputs(Flags& flags) {
    flags.group("Inputs");
    flags.option("--models", "PATH", append_to(request_.models),
                 "A model, a directory to search for *.onnx, or @FILE with one of those on each line. Without any, the "
                 "inputs are generated graphs.",
                 Count::Any);
    flags.option("--base-dir", "DIR", append_to(request_.base_dirs),
                 "Name each model by its path below DIR; of several, the first that holds it.", Count::Any);
    flags.option("--trust", "PATH", append_to(request_.trusted),
                 "Accept this file, or those in this directory, as external data wherever its symlink leads.",
                 Count::Any);
    flags.option(
        "--sizes", "N,N,...", [this](const std::string& text) { request_.sizes = parse_sizes(text); },
        "The nodes in the generated graphs (default: 64,256,1024).");
  }

  void declare_work(Flags& flags) {
    flags.group("Work");
    flags.option(
        "-p,--pipeline", "PIPELINE", store_in(request_.pipeline),
        "A YAML file or a built-in name (default: `default` on models, every built-in one on generated graphs).");
    flags.option("--set", "[STAGE:]PASS.OPTION=VALUE", append_to(request_.settings),
                 "Set an option of a pass in the pipeline.", Count::Any);
    flags.option("--skip", "[STAGE:]PASS", append_to(request_.skips), "Leave a pass out of the pipeline.", Count::Any);
    flags.option("--target", "TARGET", store_in(request_.target), "The runtime to fit the models to.");
    flags.flag("--inference", request_.inference,
               "Also measure the latency, the size and the error of each output model in ONNX Runtime.");
    flags.option("--filter", "GLOB", append_to(request_.filters),
                 "Run only the benchmarks that match, such as `pipeline` or `fuse_*`.", Count::Any);
    flags.option(
        "--repetitions", "N", [this](const std::string& text) { request_.repetitions = parse_count(text, 1000); },
        fmt::format("How often to time each (default: {}).", request_.repetitions));
    flags.flag("--list", lists_, "Print the names of the benchmarks, and run none.");
  }

  void declare_results(Flags& flags) {
    flags.group("Results");
    flags.option("-o,--output", "FILE", store_in(output_), "Write the results as JSON.");
    flags.option("--label", "TEXT", store_in(label_), "What charts call this run (default: the file's name).");
    flags.option("--baseline", "FILE", store_in(baseline_), "Compare with the results in this file.");
    flags.flag("--update", updates_, "Record the baseline instead, unless a benchmark fails.");
    declare_threshold(flags, threshold_);
    flags.flag("-v,--verbose", verbose_, "Show a row for each input, and for each pattern or rule that fired.");
  }

  /// Gives the results to compare with, if any.
  std::optional<Results> check_baseline() const {
    if (updates_ && !baseline_) throw UsageError("--update needs --baseline");
    if (!baseline_) return std::nullopt;
    if (updates_) {
      require_replaceable(*baseline_);
      return std::nullopt;
    }
    if (is_absent_or_empty(*baseline_)) {
      throw UsageError("there is no baseline in {} yet; record one with --update, or with the rule's update target",
                       baseline_->string());
    }
    std::error_code error;
    if (output_ && std::filesystem::equivalent(*output_, *baseline_, error)) {
      throw UsageError("-o would replace the baseline; --update is the way to do that");
    }
    return read_results(*baseline_);
  }

  Results measure() const {
    const Terminal err = Terminal::err();
    Results results = run_benchmarks(request_, [&](const std::string& step) {
      if (err.is_rich()) err.write("\r\x1b[K" + step);
    });
    if (err.is_rich()) err.write("\r\x1b[K");
    results.label = label_;
    return results;
  }

  Request request_;
  std::optional<std::filesystem::path> output_;
  std::optional<std::filesystem::path> baseline_;
  std::string label_;
  double threshold_ = kDefaultThreshold;
  bool lists_ = false;
  bool updates_ = false;
  bool verbose_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command(const PassRegistry& passes) { return std::make_unique<RunCommand>(passes); }

}  // namespace onnxmill::bench
