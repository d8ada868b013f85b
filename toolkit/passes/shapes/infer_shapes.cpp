// Writes what is proven about each inner value as its `value_info`.
//
// Leaves function bodies alone, whose types depend on the call, and an entry that says more than can be proven as long
// as nothing contradicts it.
#include "analysis/hints.h"
#include "ir/walk.h"
#include "passes/pass.h"

namespace onnxmill::passes {
namespace {

/// What is proven, with the gaps filled from a declaration that agrees with it.
Type merged(Type proven, const Type& declared) {
  if (proven.kind != Type::Kind::Tensor || declared.kind != Type::Kind::Tensor) return declared;
  if (!proven.shape || !declared.shape) return proven.shape ? proven : declared;
  Type result = declared;
  for (size_t axis = 0; axis < proven.shape->size(); ++axis) {
    Extent& extent = (*proven.shape)[axis];
    if (extent.number() || extent.name()) (*result.shape)[axis].value = std::move(extent.value);
  }
  return result;
}

/// Gives true if the value's entry changed.
bool annotate(Value& value, const Fact& fact) {
  const bool had_hint = value.hint != nullptr;
  Declaration declaration = had_hint ? *value.hint : Declaration();
  const std::string before = to_string(declaration.type);
  const bool reusable = declaration.type.kind != Type::Kind::Unknown && !is_stale(declaration.type, fact);
  declaration.type = reusable ? merged(to_type(fact), declaration.type) : to_type(fact);
  if (to_string(declaration.type) == before) return false;
  const bool known = declaration.type.kind != Type::Kind::Unknown;
  value.hint = known ? std::make_shared<const Declaration>(std::move(declaration)) : nullptr;
  return true;
}

void annotate_all(PassContext& context) {
  for (Graph* graph : graphs_within(context.model().graph())) {
    context.count_changes(std::exchange(graph->stray_hints, {}).size());
    for (const Node& node : *graph) {
      for (Value* output : node.outputs()) {
        if (output && !output->is_graph_output() && annotate(*output, context.rewriter().fact(output))) {
          context.count_changes();
        }
      }
    }
  }
}

}  // namespace

PassRecord infer_shapes() {
  return {
      .summary = "Writes the proven type and shape of each inner value as `value_info`.",
      .details =
          "No other pass needs this: they all infer what they use. It is for viewers and for runtimes that want "
          "the entries, so put it last. A dimension is written as a number, as the name of an input's axis, or "
          "as unknown. Stale entries are replaced.",
      .example = R"(<ir_version: 10, opset_import: ["" : 21]>
example (float[batch,2,3] x) => (float[batch,6] y) {
  flat = Flatten(x)
  y = Relu(flat)
})",
      .create = [](const Options& /*options*/) { return annotate_all; },
  };
}

}  // namespace onnxmill::passes
