#include <array>
#include <cstdio>

#include "cli/arguments.h"
#include "pipeline/yaml.h"
#include "report/terminal.h"
#include "support/text.h"

namespace onnxmill {
namespace {

constexpr auto kCommands = std::to_array<CommandEntry>({
    {"run", "Optimize or convert models.", make_run_command},
    {"verify", "Check in ONNX Runtime that two models give the same results.", make_verify_command},
    {"inspect", "Show a model's inputs, outputs, opsets, operators and weights.", make_inspect_command},
    {"report", "Merge the JSON reports of several runs or shards, and summarize them.", make_report_command},
    {"passes", "List the passes, or describe one.", make_passes_command},
    {"pipelines", "List the built-in pipelines, or check a pipeline and draw it.", make_pipelines_command},
});

int run(std::span<char* const> arguments) {
  const Terminal err = Terminal::err();
  try {
    const auto command = parse_arguments(arguments, kCommands);
    const int status = command ? command->run() : kExitSuccess;
    if (status == kExitSuccess && std::ferror(stdout) != 0) throw Error("cannot write to standard output");
    return status;
  } catch (const PipelineError& error) {
    err.write(printable(error.what()) + '\n');  // Editors look for the position at the start of the line.
    return kExitUsage;
  } catch (const UsageError& error) {
    err.write(err.error_line(error.what()));
    return kExitUsage;
  } catch (const std::exception& error) {
    err.write(err.error_line(error.what()));
    return kExitModelFailed;
  }
}

}  // namespace
}  // namespace onnxmill

int main(int argc, char** argv) { return onnxmill::run({argv + std::min(argc, 1), argv + argc}); }
