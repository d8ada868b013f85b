#include <algorithm>
#include <cmath>
#include <filesystem>

#include "bench/commands.h"
#include "bench/result_file.h"
#include "bench/views.h"
#include "support/error.h"
#include "support/quantity.h"

namespace onnxmill::bench {
namespace {

class CompareCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("BASE", "", store_in(base_), "The results to compare with.", Flags::Count::One);
    flags.option("NEW", "", store_in(new_), "The results to judge.", Flags::Count::One);
    declare_threshold(flags, threshold_);
    flags.flag("-v,--verbose", verbose_, "Show a row for each input, and for each pattern or rule that fired.");
    flags.footer(R"(The exit status is 1 if a benchmark is slower, by more than the threshold and beyond the noise
of the repetitions, if an output has more nodes, bytes or error, or if a benchmark has begun to fail.
It is 2 for a bad file.)");
  }

  int run() override {
    const Results base = read_results(base_);
    return report_comparison(base, read_results(new_), threshold_, verbose_);
  }

 private:
  std::filesystem::path base_;
  std::filesystem::path new_;
  double threshold_ = kDefaultThreshold;
  bool verbose_ = false;
};

}  // namespace

void declare_threshold(Flags& flags, double& threshold) {
  const auto receive = [&threshold](const std::string& text) {
    const auto percent = parse_number(text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
    if (!percent || *percent < 0 || std::isinf(*percent)) {
      throw UsageError("expected a percentage such as 20, not \"{}\"", text);
    }
    threshold = *percent / 100;
  };
  flags.option("--threshold", "PERCENT", receive,
               fmt::format("The largest slowdown that is no regression (default: {:g}).", kDefaultThreshold * 100));
}

int report_comparison(const Results& base, const Results& now, double threshold, bool verbose) {
  const Comparison comparison = compare(base, now, threshold);
  const auto was_compared = [](const SubjectDifference& subject) { return subject.total.time.has_value(); };
  if (std::ranges::none_of(comparison.subjects, was_compared) && !comparison.has_regression()) {
    throw UsageError("the two runs have no benchmark on the same input in common; {}",
                     comparison.pipeline_differences.empty()
                         ? "use the same --models or --sizes"
                         : "their pipelines differ: " + comparison.pipeline_differences.front());
  }
  if (comparison.judges_times && base.processor != now.processor) {
    const Terminal err = Terminal::err();
    err.write(err.warning_line(
        fmt::format(R"(the runs are from different processors, "{}" and "{}", so times may differ for that reason)",
                    base.processor, now.processor)));
  }
  const Terminal out = Terminal::out();
  out.write(comparison_table(comparison, verbose, out));
  return comparison.has_regression() ? kExitModelFailed : kExitSuccess;
}

std::unique_ptr<Command> make_compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace onnxmill::bench
