#include "bench/program.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "bench/child_process.h"
#include "bench/commands.h"
#include "bench/request.h"
#include "cli/program.h"
#include "report/terminal.h"
#include "support/whole_file.h"

namespace onnxmill::bench {
namespace {

class ChildCommand final : public Command {
 public:
  explicit ChildCommand(const PassRegistry& passes) : passes_(passes) {}

  void declare(Flags& /*flags*/) override {}
  int run() override {
    Terminal::out().write(answer_task(read_file("/proc/self/fd/0").value_or(""), passes_));
    return kExitSuccess;
  }

 private:
  const PassRegistry& passes_;
};

bool is_flag_of_run(std::string_view word) {
  return word.starts_with('-') && word != "-h" && word != "--help" && word != "--version";
}

}  // namespace

int bench_main(int argc, char** argv, const PassRegistry& passes) {
  if (argc == 2 && argv[1] == std::string_view(kChildCommand)) {
    const CommandEntry child{kChildCommand, "", [&] { return std::make_unique<ChildCommand>(passes); }};
    return run_program({.name = "onnxmill-bench", .commands = {&child, 1}}, {argv + 1, 1});
  }
  const auto commands = std::to_array<CommandEntry>({
      {"run", "Time load, passes, pipelines, save and inference. This is the command if none is named.",
       [&] { return bench::make_run_command(passes); }},
      {"compare", "Judge one result file against another.", make_compare_command},
      {"chart", "Draw a series of result files, one chart for each pass.", make_chart_command},
  });

  const Program program{
      .name = "onnxmill-bench",
      .purpose = "times the passes and pipelines of onnxmill, and finds regressions.",
      .commands = commands,
      .footer = R"(Examples:
  onnxmill-bench -o base.json
  onnxmill-bench --models models/ --pipeline mobile.yaml
  onnxmill-bench --models models/ --pipeline int8 --inference --filter inference
  onnxmill-bench compare base.json new.json
  onnxmill-bench chart results/*.json -o history.html

Exit status: 0 all is well, 1 a benchmark failed or regressed, 2 wrong usage or a bad result file.
)",
  };
  std::vector<char*> arguments(argv + std::min(argc, 1), argv + argc);
  std::string implied = "run";
  if (arguments.empty() || is_flag_of_run(arguments.front())) arguments.insert(arguments.begin(), implied.data());
  return run_program(program, arguments);
}

}  // namespace onnxmill::bench
