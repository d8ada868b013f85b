// An input with a default   ->   a constant
//
// This changes the interface, so it is in no built-in pipeline. Declines for inputs that are kept.
#include "passes/pass.h"

namespace onnxmill::passes {
namespace {

void freeze(PassContext& context) {
  context.count_changes(context.rewriter().freeze_inputs([](const Value& input) { return !input.kept; }));
}

}  // namespace

PassRecord freeze_initializers() {
  return {
      .summary = "Turns the inputs that have a default value into constants.",
      .details =
          "Some exporters list every weight as an input too. A caller may then override it, so no pass may rely "
          "on its value. This takes such inputs out of the interface, except those named under `keep`.",
      .example = R"(<ir_version: 10, opset_import: ["" : 21]>
example (float[2] x, float[2] gain) => (float[2] y) <float[2] gain = {2, 3}> {
  y = Mul(x, gain)
})",
      .create = [](const Options& /*options*/) { return freeze; },
      .why_idle = "no input has a default, other than those that are kept",
  };
}

}  // namespace onnxmill::passes
