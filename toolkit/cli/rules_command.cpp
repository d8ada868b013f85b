#include <algorithm>

#include "batch/signals.h"
#include "cli/command.h"
#include "passes/rules/apply_rules.h"
#include "report/rules_view.h"
#include "rules/rule_file.h"
#include "support/parallel.h"

namespace onnxmill {
namespace {

class RulesCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("FILE", "", append_to(files_), "A file of rules.", Flags::Count::Any);
    flags.flag("--no-run", only_checks_, "Only check the file.");
    flags.flag("--json", as_json_, "Print the verdicts as one JSON object.");
    flags.flag("--schema", as_schema_, "Print the JSON Schema of rule files, for editors.");
    flags.group("Runtime");
    flags.option("--runtime", "LIBRARY", store_in(settings_.session.runtime),
                 "Your own libonnxruntime.so, in place of the one that comes with onnxmill.");
    flags.option("--custom-ops", "LIBRARY", append_to(settings_.session.custom_ops), "A custom-operator library.",
                 Flags::Count::Any);
    flags.footer(
        "The exit status is 1 if a rule changes results and is not marked `approximate`, and 2 if a file has\n"
        "a mistake. A rule that cannot be run is reported as untested, and does not fail.");
  }

  int run() override {
    const Terminal out = Terminal::out();
    if (as_schema_ != files_.empty())
      throw UsageError("{}", as_schema_ ? "--schema takes no file" : "name a file, as in `onnxmill rules house.yaml`");
    if (as_schema_) {
      out.write(rules_schema());
      return kExitSuccess;
    }
    const rules::RuleSet set(rules::read_rule_files(files_), passes::opset_converter());
    return run_until_signal([&](const std::stop_token& stop) {
      const std::vector<verify::RuleVerdict> verdicts = test(set, stop);
      out.write(as_json_ ? rule_verdicts_json(set.rules(), verdicts)
                         : describe_rule_verdicts(set.rules(), verdicts, out));
      return std::ranges::contains(verdicts, verify::RuleVerdict::Kind::Failed, &verify::RuleVerdict::kind)
                 ? kExitModelFailed
                 : kExitSuccess;
    });
  }

 private:
  std::vector<verify::RuleVerdict> test(const rules::RuleSet& set, const std::stop_token& stop) const {
    std::vector<verify::RuleVerdict> verdicts(set.rules().size(), {.reason = "it was only checked"});
    if (only_checks_) return verdicts;
    runtime::WorkerPool workers;
    workers.check();
    for_each_index(verdicts.size(), [&](size_t index) {
      verdicts[index] = verify::test_rule(set.rules()[index], set, workers, settings_, stop);
    });
    return verdicts;
  }

  std::vector<std::string> files_;
  verify::Settings settings_;
  bool only_checks_ = false;
  bool as_json_ = false;
  bool as_schema_ = false;
};

}  // namespace

std::unique_ptr<Command> make_rules_command() { return std::make_unique<RulesCommand>(); }

}  // namespace onnxmill
