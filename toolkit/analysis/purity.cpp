#include "analysis/purity.h"

#include <algorithm>

#include "analysis/constants.h"
#include "schema/attributes.h"

namespace onnxmill {

bool is_pure(const Node& node) {
  switch (node.op()) {
    case Op::Unknown:
    case Op::Bernoulli:
    case Op::Multinomial:
    case Op::RandomNormal:
    case Op::RandomNormalLike:
    case Op::RandomUniform:
    case Op::RandomUniformLike: return false;
    case Op::Dropout: return is_inference_dropout(node);
    default: break;
  }
  return std::ranges::all_of(node.subgraphs(), [](const Graph* graph) { return std::ranges::all_of(*graph, is_pure); });
}

bool is_inference_dropout(const Node& node) {
  if (!node.is(Op::Dropout)) return false;
  if (node.opset() < 7) return schema::int_attribute(node, "is_test") != 0;
  const Value* training_mode = node.input(2);
  return !training_mode || constant_equals(training_mode, 0);
}

}  // namespace onnxmill
