#include "verify/lineage.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "analysis/constants.h"
#include "analysis/purity.h"
#include "runtime/ports.h"

namespace onnxmill::verify {
namespace {

ElementType cast_target(const Node& node) {
  const Attribute* to = node.is(Op::Cast) ? node.attribute("to") : nullptr;
  const auto type = to && to->get<int64_t>() ? element_type_from(*to->get<int64_t>()) : std::nullopt;
  return type.value_or(ElementType::Undefined);
}

bool makes_choice(const Node& node) {
  using enum Op;
  const ElementType target = cast_target(node);
  return has(node, Trait::Compares | Trait::Rounds | Trait::FindsIndex | Trait::Quantizes) ||
         std::ranges::contains(std::array{TopK, NonMaxSuppression, NonZero, Sign, Hardmax, Mod}, node.op()) ||
         (target != ElementType::Undefined && !is_floating(target));
}

Lineage lineage_of(ElementType type) {
  return {.arithmetic = arithmetic_of(type), .has_float16 = type == ElementType::Float16};
}

class Tracer {
 public:
  explicit Tracer(const Model& model) : model_(model), lineages_(model.value_id_limit()) {
    for (const Port& input : model.graph().inputs()) {
      const ElementType type = runtime::innermost(input.declaration.type).element;
      Lineage& lineage = lineages_[input.value->id()] = lineage_of(type);
      lineage.is_rounded = is_floating(type) && !input.value->initializer();
    }
    for (const Node& node : model.graph()) trace(node);
  }

  Lineage of_output(const Value& value) const {
    Lineage lineage = of(value);
    if (value.initializer()) lineage.merge(lineage_of(value.initializer()->type()));
    return lineage;
  }

 private:
  const Lineage& of(const Value& value) const { return lineages_[value.id()]; }

  /// Gives the lineages of all its outputs together.
  Lineage trace(const Graph& graph, const Lineage& arguments) {
    for (const Port& input : graph.inputs()) lineages_[input.value->id()] = arguments;
    for (const Node& node : graph) trace(node);
    Lineage results;
    for (const Port& output : graph.outputs()) results.merge(of_output(*output.value));
    return results;
  }

  void trace(const Node& node) {
    Lineage lineage;
    for (const Value* input : node.inputs()) {
      if (input) lineage.merge(of(*input));
    }
    add_operator(node, lineage);
    add_weights(node, lineage);
    const Lineage arguments = lineage;
    for (const Graph* subgraph : node.subgraphs()) lineage.merge(trace(*subgraph, arguments));
    if (const Function* callee = model_.callee(node)) {
      if (!functions_.contains(callee)) functions_.emplace(callee, trace(*callee->body, {.is_rounded = true}));
      lineage.merge(functions_.at(callee));
    }
    for (const Value* output : node.outputs()) {
      if (output) lineages_[output->id()] = lineage;
    }
  }

  void add_operator(const Node& node, Lineage& lineage) const {
    if (node.is(Op::Shape) || node.is(Op::Size)) {
      lineage.arithmetic = lineage.weights = {};
      lineage.is_rounded = false;
    }
    lineage.merge(lineage_of(cast_target(node)));
    if (has(node, Trait::Quantizes)) lineage.merge({.arithmetic = kQuantized});
    if (is_random(node)) lineage.merge({.random_operator = std::string(node.op_type())});
    const bool is_custom = node.is(Op::Unknown) && !model_.callee(node);
    lineage.has_custom_operator |= is_custom;
    lineage.is_rounded |= is_custom || has(node, Trait::SumsProducts);
    lineage.can_jump |= lineage.is_rounded && makes_choice(node);
    lineage.is_share &= has(node, Trait::MovesData | Trait::Reduces) || node.is(Op::Cast);
    lineage.is_share |= node.is(Op::Sigmoid);
  }

  /// A model of tokens has no floating input to tell its precision, but its weights do, unless they are widened first.
  static void add_weights(const Node& node, Lineage& lineage) {
    for (const Value* input : node.inputs()) {
      const auto weights = stored_in(input);
      if (!weights) continue;
      const bool is_quantized = node.is(Op::Cast) && is_integer(weights->type()) && bit_width(weights->type()) <= 8;
      lineage.merge({.weights = is_quantized ? kQuantized : arithmetic_of(weights->type())});
      if (!node.is(Op::Cast) && !node.is(Op::CastLike)) lineage.merge(lineage_of(weights->type()));
    }
  }

  const Model& model_;
  std::vector<Lineage> lineages_;  ///< By value.
  std::unordered_map<const Function*, Lineage> functions_;
};

}  // namespace

void Lineage::merge(const Lineage& other) {
  arithmetic = std::max(arithmetic, other.arithmetic);
  weights = std::max(weights, other.weights);
  if (random_operator.empty()) random_operator = other.random_operator;
  has_custom_operator |= other.has_custom_operator;
  has_float16 |= other.has_float16;
  is_rounded |= other.is_rounded;
  can_jump |= other.can_jump;
  is_share |= other.is_share;
}

std::map<std::string, Lineage> trace_outputs(const Model& model) {
  const Tracer tracer(model);
  std::map<std::string, Lineage> outputs;
  for (const Port& output : model.graph().outputs()) outputs[output.value->name] = tracer.of_output(*output.value);
  return outputs;
}

}  // namespace onnxmill::verify
