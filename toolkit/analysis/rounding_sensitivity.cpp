#include "analysis/rounding_sensitivity.h"

#include "ir/walk.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

/// The operands in which the node's result is a step function.
std::span<Value* const> stepped_operands(const Node& node) {
  if (has(node, Trait::Compares | Trait::Rounds | Trait::Jumps)) return node.inputs();
  if (node.is(Op::Resize) || node.is(Op::Upsample)) return node.inputs().subspan(1);
  if (!node.is(Op::Cast)) return {};
  const auto to = element_type_from(schema::int_attribute(node, "to"));
  return to && is_floating(*to) ? std::span<Value* const>() : node.inputs();
}

bool passes_rounding_on(const Node& node) {
  return has(node, Trait::Elementwise | Trait::MovesData | Trait::Reduces) ||
         (has(node, Trait::KeepsShape) && !has(node, Trait::Normalizes));
}

class SensitivityMarker {
 public:
  SensitivityMarker(const Model& model, std::vector<bool>& marked) : model_(model), marked_(marked) {}

  void run() {
    for_each_node(model_, [this](const Node& node) { mark_all(stepped_operands(node)); });
    while (!pending_.empty()) {
      const Value& value = *pending_.back();
      pending_.pop_back();
      value.producer() ? follow_producer(value) : follow_input(value);
    }
  }

 private:
  void mark(const Value* value) {
    if (!value || marked_[value->id()]) return;
    marked_[value->id()] = true;
    pending_.push_back(value);
  }

  void mark_all(std::span<Value* const> values) {
    for (const Value* value : values) mark(value);
  }

  /// Whether the node is seen for the first time, which keeps one with many inputs and outputs linear.
  bool visit(const Node& node) {
    const bool is_new = !visited_[node.id()];
    visited_[node.id()] = true;
    return is_new;
  }

  void follow_producer(const Value& value) {
    const Node& node = *value.producer();
    if (const Function* callee = node.is(Op::Unknown) ? model_.callee(node) : nullptr) {
      const auto outputs = callee->body->outputs();
      if (value.output_index() < outputs.size()) mark(outputs[value.output_index()].value);
    } else if (node.has_subgraphs()) {
      mark_control_flow(node);
    } else if (passes_rounding_on(node) && visit(node)) {
      mark_all(node.inputs());
    }
  }

  void follow_input(const Value& value) {
    if (!value.is_graph_input()) return;
    if (const Node* owner = value.graph().owner()) return mark_control_flow(*owner);
    for (const Node* call : calls_[value.graph().function()]) mark(call->input(value.input_position()));
  }

  /// Does not tell which operand is carried to which result.
  void mark_control_flow(const Node& node) {
    if (!visit(node)) return;
    mark_all(node.inputs());
    for (const Graph* graph : node.subgraphs()) {
      for (const Port& port : graph->outputs()) mark(port.value);
    }
  }

  const Model& model_;
  std::vector<bool>& marked_;
  std::vector<bool> visited_ = std::vector<bool>(model_.node_id_limit());
  std::vector<const Value*> pending_;
  Calls calls_ = calls_in(model_);
};

}  // namespace

RoundingSensitivity::RoundingSensitivity(const Model& model) : marked_(model.value_id_limit()) {
  SensitivityMarker(model, marked_).run();
}

}  // namespace onnxmill
