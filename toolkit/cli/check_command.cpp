#include <algorithm>
#include <functional>

#include "batch/check.h"
#include "batch/signals.h"
#include "batch/standard_streams.h"
#include "cli/command.h"
#include "cli/plan_flags.h"
#include "report/check_view.h"

namespace onnxmill {
namespace {

class CheckCommand final : public Command {
 public:
  explicit CheckCommand(const PassRegistry& passes) : passes_(passes) {}

  void declare(Flags& flags) override {
    using Count = Flags::Count;
    flags.option("MODEL", "", append_to(inputs_.arguments),
                 "A model, a directory to search for *.onnx, @FILE with one of those on each line, or -.",
                 Count::AtLeastOne);
    flags.option("--target", "TARGET", store_in(request_.target), "A YAML file, or a name from `onnxmill targets`.",
                 Count::One);
    declare_shape_flags(flags, request_);
    flags.option("--include", "GLOB", append_to(inputs_.includes), "Take only the models that match.", Count::Any);
    flags.option("--exclude", "GLOB", append_to(inputs_.excludes), "Leave out the files that match.", Count::Any);
    flags.flag("--json", as_json_, "Print one JSON object, with an entry in `models` for each.");
    flags.footer(R"(Example:
  onnxmill check models --target opencv

The exit status is 0 if the target accepts every model as it is, and 1 if not.)");
  }

  int run() override { return run_until_signal(std::bind_front(&CheckCommand::run_until, this)); }

 private:
  int run_until(const std::stop_token& stop) {
    const Plan plan = Plan::load(request_, passes_);
    StandardStreams streams;
    streams.redirect_input(inputs_, stop);
    std::vector<CheckResult> results = check_models(inputs_, plan, stop);
    for (CheckResult& result : results) {
      result.path = streams.as_given(result.path);
      result.error = streams.as_given(result.error);
    }
    const Target& target = *plan.stage_plan(0).target;
    const Terminal out = Terminal::out();
    out.write(as_json_ ? checks_json(results, target) : describe_checks(results, target, out));
    return std::ranges::all_of(results, &CheckResult::is_accepted) ? kExitSuccess : kExitModelFailed;
  }

  const PassRegistry& passes_;
  PlanRequest request_;
  InputOptions inputs_;
  bool as_json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_check_command(const PassRegistry& passes) {
  return std::make_unique<CheckCommand>(passes);
}

}  // namespace onnxmill
