#include <optional>

#include "cli/command.h"
#include "report/target_view.h"
#include "support/document.h"

namespace onnxmill {
namespace {

class TargetsCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("TARGET", "", store_in(target_), "The name of a built-in target, or a YAML file.");
    flags.flag("--yaml", as_yaml_, "Print the target's own file.");
    flags.flag("--schema", as_schema_, "Print the JSON Schema of target files, for editors.");
  }

  int run() override {
    const Terminal out = Terminal::out();
    if (as_schema_ && (target_ || as_yaml_)) throw UsageError("--schema covers all targets, so it takes nothing else");
    if (as_yaml_ && !target_) throw UsageError("name a target, as in `onnxmill targets tract --yaml`");
    if (as_yaml_) {
      out.write(open_document("target", target_files(), *target_, {}).bytes);
    } else {
      out.write(as_schema_ ? target_schema() : target_ ? describe_target(*target_, out) : list_targets(out));
    }
    return kExitSuccess;
  }

 private:
  std::optional<std::string> target_;
  bool as_yaml_ = false;
  bool as_schema_ = false;
};

}  // namespace

std::unique_ptr<Command> make_targets_command() { return std::make_unique<TargetsCommand>(); }

}  // namespace onnxmill
