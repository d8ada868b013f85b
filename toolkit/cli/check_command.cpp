#include <algorithm>

#include "batch/check.h"
#include "cli/command.h"
#include "report/check_view.h"

namespace onnxmill {
namespace {

class CheckCommand final : public Command {
 public:
  explicit CheckCommand(const PassRegistry& passes) : passes_(passes) {}

  void declare(Flags& flags) override {
    using Count = Flags::Count;
    flags.option("MODEL", "", append_to(inputs_.arguments),
                 "A model, a directory to search for *.onnx, or @FILE with one of those on each line.",
                 Count::AtLeastOne);
    flags.option("--target", "TARGET", store_in(request_.target), "A YAML file, or a name from `onnxmill targets`.",
                 Count::One);
    flags.option("--input-shape", "NAME=1,3,224,224", append_to(request_.input_shapes),
                 "Say what `run` could repair with this flag.", Count::Any);
    flags.option("--include", "GLOB", append_to(inputs_.includes), "Take only the models that match.", Count::Any);
    flags.option("--exclude", "GLOB", append_to(inputs_.excludes), "Leave out the files that match.", Count::Any);
    flags.flag("--json", as_json_, "Print one JSON object, with an entry in `models` for each.");
    flags.footer(R"(Example:
  onnxmill check models --target opencv

The exit status is 0 if the target accepts every model as it is, and 1 if not.)");
  }

  int run() override {
    const Plan plan = Plan::load(request_, passes_);
    const std::vector<CheckResult> results = check_models(inputs_, plan, {});
    const Target& target = *plan.stage_plan(0).target;
    const Terminal out = Terminal::out();
    out.write(as_json_ ? checks_json(results, target) : describe_checks(results, target, out));
    return std::ranges::all_of(results, &CheckResult::is_accepted) ? kExitSuccess : kExitModelFailed;
  }

 private:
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
