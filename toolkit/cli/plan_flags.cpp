#include "cli/plan_flags.h"

namespace onnxmill {

void declare_shape_flags(Flags& flags, PlanRequest& request) {
  flags.option("--input-shape", "NAME=1,3,224,224", append_to(request.input_shapes),
               "Fix the shape of an input before the passes run.", Flags::Count::Any);
  flags.option("--dim", "NAME=N", append_to(request.dims), "Fix a named axis of all inputs, as in batch=1.",
               Flags::Count::Any);
}

void declare_plan_flags(Flags& flags, PlanRequest& request) {
  using Count = Flags::Count;
  flags.option("--target", "TARGET", store_in(request.target),
               "The runtime to fit the models to: a YAML file, or a name from `onnxmill targets`.");
  declare_shape_flags(flags, request);
  flags.option("--opset", "N", store_in(request.opset), "Convert every output to this opset.");
  flags.option("--pass", "PASS", append_to(request.passes), "Add a pass from `onnxmill passes` to the pipeline.",
               Count::Any);
  flags.option("--set", "[STAGE:]PASS.OPTION=VALUE", append_to(request.settings),
               "Set an option of a pass, or with verify.KEY=VALUE one of verification.", Count::Any);
  flags.option("--skip", "[STAGE:]PASS", append_to(request.skips), "Leave out a pass.", Count::Any);
}

}  // namespace onnxmill
