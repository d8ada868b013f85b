#include "passes/simplify/runtime_fusions.h"

#include "analysis/constants.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

/// What a node of `op` combines with a constant of several elements, or null.
const Value* per_channel_operand(const Node* node, Op op) {
  if (!node || !node->is(op)) return nullptr;
  const auto operands = either_input(*node, [](const Value* value) {
    const auto tensor = constant_of(value);
    return tensor && tensor->count() > 1;
  });
  return operands ? operands->other : nullptr;
}

bool scales_norm(const Node* node) {
  const Node* quotient = producer(per_channel_operand(node, Op::Mul), Op::Div);
  return quotient && producer(quotient->input(1), Op::Sqrt);
}

bool is_gate(const Value* value) {
  const Node* sum = producer(value, Op::Add);
  return sum &&
         either_input(*sum, [](const Value* term) { return producer(term, Op::Erf) || producer(term, Op::Tanh); });
}

}  // namespace

bool ends_spelled_out_norm(const Node& node, const Target& target) {
  return (scales_norm(&node) || scales_norm(producer(per_channel_operand(&node, Op::Add), Op::Mul))) &&
         target.has(Quirk::FusesSpelledOutNorms);
}

bool ends_spelled_out_gelu(const Node& node, const Target& target) {
  if (!node.is(Op::Mul)) return false;
  const auto halving = either_input(node, [](const Value* value) { return single_number(value) == 0.5; });
  const Node* gated = halving ? producer(halving->other, Op::Mul) : nullptr;
  return gated && either_input(*gated, is_gate) && target.has(Quirk::FusesSpelledOutGelu);
}

}  // namespace onnxmill::passes
