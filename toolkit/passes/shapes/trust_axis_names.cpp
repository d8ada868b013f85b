// From here on, the facts take input axes of one name to have one size.
#include <set>

#include "passes/pass.h"

namespace onnxmill::passes {

PassRecord share_dimensions();

namespace {

bool repeats_an_axis_name(const Graph& graph) {
  std::set<std::string_view> names;
  for (const Port& port : graph.inputs()) {
    if (!port.declaration.type.shape) continue;
    for (const Extent& extent : *port.declaration.type.shape) {
      if (extent.name() && !names.insert(*extent.name()).second) return true;
    }
  }
  return false;
}

void trust_names(PassContext& context) {
  Model& model = context.model();
  if (!repeats_an_axis_name(model.graph())) context.warn("trust_axis_names: no two input axes have the same name");
  if (!std::exchange(model.axis_names_are_sizes, true)) context.rewriter().forget_facts();
  share_dimensions().create({})(context);
}

}  // namespace

PassRecord trust_axis_names() {
  return {
      .summary = "Lets all later passes assume that input axes of the same name have the same size.",
      .details =
          "Without it, each input axis has a size of its own until the graph proves two equal, since many models give "
          "one name to axes that differ. Put it first, and only if you always feed such axes the same size: the "
          "output is wrong for other inputs. Placeholders such as `?`, `None` and `dynamic` are never trusted.",
      .effects = {.shapes = true},
      .example = R"(g (float[N] a, float[N] b) => (int64[1] y) {
  length_a = Shape(a)
  length_b = Shape(b)
  y = Add(length_a, length_b)
})",
      .create = [](const Options& /*options*/) { return trust_names; },
  };
}

}  // namespace onnxmill::passes
