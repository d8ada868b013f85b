#include "passes/convert/precision/masks.h"

#include <algorithm>
#include <vector>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "passes/convert/precision/weights.h"

namespace onnxmill::precision {
namespace {

bool is_softmax(const Node& node) { return node.is(Op::Softmax) || node.is(Op::LogSoftmax); }

// The operators by which masks are built and applied.
bool may_carry_a_mask(const Node& node) {
  using enum Op;
  static constexpr Op kOps[] = {
      Add, Cast, CastLike, Concat,    ConstantOfShape, Div,     Expand, Flatten, Gather,    Identity, Max,       Min,
      Mul, Pad,  Reshape,  ScatterND, Slice,           Squeeze, Sub,    Tile,    Transpose, Trilu,    Unsqueeze, Where};
  return std::ranges::contains(kOps, node.op());
}

std::unordered_set<const Node*> nodes_that_lead_to_softmax(const Model& model) {
  std::unordered_set<const Node*> found;
  std::vector<const Node*> pending;
  const auto visit = [&](const Node& node) {
    if (found.insert(&node).second) pending.push_back(&node);
  };
  for_each_node(model, [&](const Node& node) {
    if (is_softmax(node)) visit(node);
  });
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    for (const Value* input : node->inputs()) {
      if (input && input->producer() && may_carry_a_mask(*input->producer())) visit(*input->producer());
    }
  }
  return found;
}

}  // namespace

std::unordered_set<const Node*> nodes_that_mask(const Model& model, ElementType type) {
  const auto candidates = nodes_that_lead_to_softmax(model);
  std::unordered_set<const Node*> masking;
  const auto is_mask = [&](const Value* value) {
    const auto tensor = constant_of(value);
    if (tensor) return overflows(*tensor, type);
    return value && masking.contains(value->producer()) && !is_softmax(*value->producer());
  };
  const auto fills_with_mask = [&](const Attribute& attribute) {
    return attribute.get<Tensor>() && overflows(*attribute.get<Tensor>(), type);
  };
  for_each_node(model, [&](const Node& node) {
    if (!candidates.contains(&node)) return;
    if (std::ranges::any_of(node.inputs(), is_mask) || std::ranges::any_of(node.attributes(), fills_with_mask))
      masking.insert(&node);
  });
  return masking;
}

}  // namespace onnxmill::precision
