#include "verify/tolerance.h"

#include <unordered_map>
#include <vector>

#include "analysis/constants.h"
#include "analysis/purity.h"
#include "ir/walk.h"
#include "runtime/ports.h"

namespace onnxmill::verify {
namespace {

/// A difference in the last bit ahead of a quantizer can move its result by a whole step.
constexpr Tolerance kQuantized{1e-2, 5e-2};

bool is_half(ElementType type) { return type == ElementType::Float16 || type == ElementType::BFloat16; }

class Tracer {
 public:
  explicit Tracer(const Model& model) : model_(model) {}

  /// What the node itself adds, with all that is nested in it or called by it.
  Lineage of(const Node& node) {
    Lineage lineage = of_operator(node);
    for (const Graph* subgraph : node.subgraphs()) lineage.merge(of(*subgraph));
    if (const Function* callee = model_.callee(node)) lineage.merge(of(*callee->body));
    return lineage;
  }

 private:
  Lineage of(const Graph& graph) {
    if (const auto known = graphs_.find(&graph); known != graphs_.end()) return known->second;
    Lineage lineage;
    for (const Node& node : graph) lineage.merge(of(node));
    return graphs_[&graph] = lineage;
  }

  Lineage of_operator(const Node& node) const {
    Lineage lineage;
    lineage.has_custom_operator = node.is(Op::Unknown) && !model_.callee(node);
    if (is_random(node)) lineage.random_operator = node.op_type();
    // Runtimes have quantizing operators of their own, such as DynamicQuantizeMatMul.
    if (node.op_type().contains("Quantize") || node.op_type().starts_with("QLinear")) lineage.tolerance = kQuantized;
    if (const Attribute* to = node.is(Op::Cast) ? node.attribute("to") : nullptr; to && to->get<int64_t>()) {
      lineage.tolerance = tolerance_of(element_type_from(*to->get<int64_t>()).value_or(ElementType::Undefined));
    }
    // A model of tokens has no floating input to tell its precision, but its weights do, unless they are widened first.
    if (node.is(Op::Cast) || node.is(Op::CastLike)) return lineage;
    for (const Value* input : node.inputs()) {
      const auto weights = input && input->initializer() ? *input->initializer() : constant_of(input);
      if (weights && (is_half(weights->type()) || weights->type() == ElementType::Float32)) {
        lineage.tolerance.widen(tolerance_of(weights->type()));
      }
    }
    return lineage;
  }

  const Model& model_;
  std::unordered_map<const Graph*, Lineage> graphs_;
};

}  // namespace

Tolerance tolerance_of(ElementType type) {
  using enum ElementType;
  switch (type) {
    case Float64:
    case Complex128: return {1e-6, 1e-7};
    case Float32:
    case Complex64: return {1e-3, 1e-4};
    case Float16: return {1e-2, 1e-2};
    case BFloat16: return {8e-2, 8e-2};
    default: return is_floating(type) ? Tolerance{0.25, 0.125} : Tolerance{};
  }
}

Tolerance tolerance_of_weights(const Model& model) {
  Tolerance tolerance;
  for_each_tensor(model, [&](const Tensor& tensor) {
    if (is_half(tensor.type())) tolerance.widen(tolerance_of(tensor.type()));
  });
  return tolerance;
}

void Lineage::merge(const Lineage& other) {
  tolerance.widen(other.tolerance);
  if (random_operator.empty()) random_operator = other.random_operator;
  has_custom_operator |= other.has_custom_operator;
}

std::map<std::string, Lineage> trace_outputs(const Model& model) {
  std::vector<Lineage> lineages(model.value_id_limit());
  for (const Port& input : model.graph().inputs()) {
    lineages[input.value->id()].tolerance = tolerance_of(runtime::innermost(input.declaration.type).element);
  }
  Tracer tracer(model);
  for (const Node& node : model.graph()) {
    Lineage lineage = tracer.of(node);
    std::vector<Value*> operands = captured_values(node);
    operands.append_range(node.inputs());
    for (const Value* operand : operands) {
      if (operand) lineage.merge(lineages[operand->id()]);
    }
    if (node.is(Op::Shape) || node.is(Op::Size)) lineage.tolerance = {};
    for (const Value* output : node.outputs()) {
      if (output) lineages[output->id()] = lineage;
    }
  }
  std::map<std::string, Lineage> outputs;
  for (const Port& output : model.graph().outputs()) outputs[output.value->name] = lineages[output.value->id()];
  return outputs;
}

}  // namespace onnxmill::verify
