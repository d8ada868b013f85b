#include "cli/onnxmill.h"

#include <algorithm>
#include <array>

#include "cli/program.h"

namespace onnxmill {

int onnxmill_main(int argc, char** argv, const PassRegistry& passes) {
  const auto commands = std::to_array<CommandEntry>({
      {"run", "Optimize or convert models.", [&] { return make_run_command(passes); }},
      {"verify", "Check in ONNX Runtime that two models give the same results.", make_verify_command},
      {"check", "List what a runtime would reject, and what `run` could repair.",
       [&] { return make_check_command(passes); }},
      {"inspect", "Show a model's inputs, outputs, opsets, operators and weights.", make_inspect_command},
      {"diff", "Show what differs between two models, or two directories of them.", make_diff_command},
      {"report", "Merge the JSON reports of several runs or shards, and summarize them.", make_report_command},
      {"passes", "List the passes, or describe one.", [&] { return make_passes_command(passes); }},
      {"pipelines", "List the built-in pipelines, or check a pipeline and draw it.",
       [&] { return make_pipelines_command(passes); }},
      {"targets", "List the built-in targets, or check a target and show it.", make_targets_command},
      {"rules", "Check a file of rewrite rules, and test each rule in ONNX Runtime.", make_rules_command},
  });

  const Program program{
      .name = "onnxmill",
      .purpose = "optimizes and converts ONNX models, whole directories at a time.",
      .commands = commands,
      .footer = R"(Examples:
  onnxmill run models/ -o optimized/
  onnxmill run model.onnx -o small.onnx --verify
  onnxmill run models/ -o out/ -p mobile.yaml --html report.html

Exit status: 0 all done, 1 some model failed, 2 wrong usage or pipeline, 128+N after signal N.
)",
  };
  return run_program(program, {argv + std::min(argc, 1), argv + argc});
}

}  // namespace onnxmill
