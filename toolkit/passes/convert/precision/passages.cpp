#include "passes/convert/precision/passages.h"

#include <algorithm>

#include "schema/attributes.h"

namespace onnxmill::precision {
namespace {

/// Where things stand in the lists of a node and its body.
struct Positions {
  size_t own_operands = 0;  ///< The node's first inputs, which the body does not get.
  size_t control_inputs = 0;
  size_t control_outputs = 0;
  size_t carried = 0;
};

Positions positions_in(const Node& node, const Graph& body) {
  const int64_t inputs = std::ssize(body.inputs());
  if (node.is(Op::Loop)) {
    return {
        .control_inputs = 2, .control_outputs = 1, .carried = static_cast<size_t>(std::max<int64_t>(inputs - 2, 0))};
  }
  if (!node.is(Op::Scan)) return {};
  const int64_t scanned = std::clamp<int64_t>(schema::int_attribute(node, "num_scan_inputs"), 0, inputs);
  return {.own_operands = node.opset() < 9 ? 1U : 0U, .carried = static_cast<size_t>(inputs - scanned)};
}

}  // namespace

std::vector<Graph*> bodies_of(const Node& node) {
  const Function* callee = node.is(Op::Unknown) ? node.graph().model().callee(node) : nullptr;
  std::vector<Graph*> bodies = node.subgraphs();
  if (callee) bodies.push_back(callee->body);
  return bodies;
}

std::vector<Passage> passages_of(const Node& node) {
  std::vector<Passage> passages;
  const std::vector<Graph*> bodies = bodies_of(node);
  for (const Graph* body : bodies) {
    if (node.is(Op::Unknown) && body->owner()) continue;
    const Positions at = positions_in(node, *body);
    for (size_t index = at.control_inputs; index < body->inputs().size(); ++index) {
      const Port& input = body->inputs()[index];
      const size_t slot = at.own_operands + index;
      passages.push_back({node.input(slot), input.value, &input, &input, slot});
    }
    for (size_t index = 0; at.control_outputs + index < body->outputs().size(); ++index) {
      const Port& output = body->outputs()[at.control_outputs + index];
      if (index < at.carried) {
        const Port& input = body->inputs()[at.control_inputs + index];
        passages.push_back({output.value, input.value, &output, &input});
        passages.push_back({input.value, node.output(index), &input, &input});
      } else {
        const bool has_twin = node.is(Op::If) && index < bodies.front()->outputs().size();
        passages.push_back(
            {output.value, node.output(index), &output, has_twin ? &bodies.front()->outputs()[index] : &output});
      }
    }
  }
  return passages;
}

}  // namespace onnxmill::precision
