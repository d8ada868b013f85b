#include "analysis/purity.h"

#include <algorithm>

#include "analysis/constants.h"
#include "schema/attributes.h"

namespace onnxmill {

bool is_random(const Node& node) {
  return has(node, Trait::Random) || (node.is(Op::Dropout) && !is_inference_dropout(node));
}

bool is_pure(const Node& node) {
  if (!has(node, Trait::Pure) || is_random(node)) return false;
  return !node.has_subgraphs() ||
         std::ranges::all_of(node.subgraphs(), [](const Graph* graph) { return std::ranges::all_of(*graph, is_pure); });
}

bool is_inference_dropout(const Node& node) {
  if (!node.is(Op::Dropout)) return false;
  if (node.opset() < 7) return schema::int_attribute(node, "is_test") != 0;
  const Value* training_mode = node.input(2);
  return !training_mode || constant_equals(training_mode, 0);
}

}  // namespace onnxmill
