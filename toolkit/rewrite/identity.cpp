#include "rewrite/identity.h"

#include <unordered_set>

#include "ir/model.h"

namespace onnxmill {

bool identity_can_give(const Value& output) {
  const Declaration* declaration =
      output.is_graph_output() ? &output.graph().outputs()[output.output_position()].declaration : output.hint.get();
  const Type unknown;
  const Type& type = declaration ? declaration->type : unknown;
  const int opset = output.graph().opset();
  switch (type.kind) {
    case Type::Kind::Tensor: return opset > 0;
    case Type::Kind::Sequence: return opset >= 14 && (!type.inner || type.inner->kind == Type::Kind::Tensor);
    case Type::Kind::Optional:
    case Type::Kind::Unknown: return opset >= 16;
    default: return false;
  }
}

bool results_can_replace(const Graph& body, const Node& node, size_t first_result) {
  std::unordered_set<const Value*> given;
  for (const Value* output : node.outputs()) {
    if (!output || (!output->is_graph_output() && !output->kept)) continue;
    const Value* result = body.outputs()[first_result + output->output_index()].value;
    const bool is_own = &result->graph() == &body && !result->is_graph_input() && given.insert(result).second;
    if (!is_own && !identity_can_give(*output)) return false;
  }
  return true;
}

}  // namespace onnxmill
