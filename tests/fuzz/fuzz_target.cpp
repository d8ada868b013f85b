// Reads a target, shows it, and fits a model to it.
#include "harness.h"
#include "io/text.h"
#include "pipeline/plan.h"
#include "pipeline/run_stage.h"
#include "report/target_view.h"
#include "support/error.h"

namespace onnxmill::fuzz {
namespace {

constexpr std::string_view kModel = R"(<ir_version: 8, opset_import: ["" : 17]>
g (float[N,4] x) => (float[N,1] y) { a = Abs(x)  e = Erf(a)  y = ReduceL2 <axes = [1]> (e) })";
constexpr std::string_view kRules =
    R"(rules: [{name: r, match: "(x) => (y) { y = Erf(x) }", replace: "(x) => (y) { y = Tanh(x) }"}])";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Scratch scratch;
  static const auto other = scratch.write("other.yaml", "max_rank: 4\n");
  static const auto rules = scratch.write("rules.yaml", kRules);
  const std::string_view text = as_text(data, size);
  // So that it names no file outside the scratch folder.
  if (text.find_first_of("/\\") != std::string_view::npos) return -1;
  const std::string path = scratch.write("target.yaml", text);
  try {
    describe_target(path, Terminal::out());
    const Plan plan = Plan::parse("passes: []", {.target = path});
    run_stage(*parse_model(kModel), plan.stage_plan(0), {});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

}  // namespace onnxmill::fuzz
