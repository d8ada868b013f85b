#include <optional>

#include "cli/command.h"
#include "pipeline/option_values.h"
#include "report/pass_reference.h"

namespace onnxmill {
namespace {

class PassesCommand final : public Command {
 public:
  explicit PassesCommand(const PassRegistry& passes) : passes_(passes) {}

  void declare(Flags& flags) override {
    flags.option("NAME", "", store_in(name_), "The pass to describe, with its options and an example.");
    flags.flag("--markdown", as_markdown_, "Print the reference page for all passes.");
  }

  int run() override {
    if (as_markdown_ && name_) throw UsageError("--markdown covers all passes, so it takes no name");
    const Terminal out = Terminal::out();
    if (name_) {
      out.write(describe_pass(pass_named(Yaml::scalar(*name_, "error"), passes_), passes_, out));
    } else {
      out.write(as_markdown_ ? passes_markdown(passes_) : list_passes(passes_, out));
    }
    return kExitSuccess;
  }

 private:
  const PassRegistry& passes_;
  std::optional<std::string> name_;
  bool as_markdown_ = false;
};

}  // namespace

std::unique_ptr<Command> make_passes_command(const PassRegistry& passes) {
  return std::make_unique<PassesCommand>(passes);
}

}  // namespace onnxmill
