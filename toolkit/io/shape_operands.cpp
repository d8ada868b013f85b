#include "io/shape_operands.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "ir/walk.h"

namespace onnxmill {
namespace {

/// Whether shape inference reads the elements of this input.
bool steers_shape(Op op, size_t slot) {
  if (op == Op::MaxUnpool) return slot == 2;
  if (op == Op::STFT) return slot == 1 || slot == 3;
  return has(op, Trait::Generates) || (slot > 0 && has(op, Trait::ShapedByOperands | Trait::Reduces));
}

/// What a value may be to the operator that reads it.
enum class Need : uint8_t {
  Shape,
  Unknown,  ///< The operator is not a standard one, so any list of indices may be a shape to it.
};

bool meets(const Tensor& tensor, Need need) {
  const bool holds_indices = tensor.type() == ElementType::Int64 || tensor.type() == ElementType::Int32;
  return need == Need::Shape ? holds_indices || tensor.rank() <= 1 : holds_indices && tensor.rank() <= 1;
}

/// Walks back from the inputs that steer shapes to the tensors that they come from.
class ShapeOperandSearch {
 public:
  explicit ShapeOperandSearch(const Model& model) : model_(model) {
    for_each_node(model, [&](const Node& node) {
      if (model.callee(node)) return;
      const bool is_standard = has(node, Trait::Standard);
      for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
        if (!is_standard || steers_shape(node.op(), slot))
          reach(node.input(slot), is_standard ? Need::Shape : Need::Unknown);
      }
    });
  }

  std::unordered_set<const Tensor*> run() && {
    while (!pending_.empty()) {
      const auto [value, need] = pending_.back();
      pending_.pop_back();
      note(value->initializer(), need);
      if (value->is_graph_input()) follow_input(*value, need);
      if (value->producer()) follow_output(*value->producer(), value->output_index(), need);
    }
    return std::move(found_);
  }

 private:
  void reach(const Value* value, Need need) {
    if (value && reached_.emplace(value, need).second) pending_.emplace_back(value, need);
  }

  void reach_output(const Graph& graph, size_t index, Need need) {
    if (index < graph.outputs().size()) reach(graph.outputs()[index].value, need);
  }

  void note(const Tensor* tensor, Need need) {
    if (tensor && meets(*tensor, need)) found_.insert(tensor);
  }

  void follow_input(const Value& input, Need need) {
    const Graph& graph = input.graph();
    if (const Node* owner = graph.owner()) return reach(owner->input(input.input_position()), need);
    for (const Node* call : calls_[graph.function()]) reach(call->input(input.input_position()), need);
  }

  void follow_output(const Node& node, size_t index, Need need) {
    if (const Function* callee = model_.callee(node)) {
      reach_output(*callee->body, index, need);
    } else if (node.is(Op::If)) {
      for (const Graph* branch : node.subgraphs()) reach_output(*branch, index, need);
    } else if (node.is(Op::Constant)) {
      follow_attribute(node.attribute("value"), node.graph().function(), need);
    } else if (has(node, Trait::CarriesSizes | Trait::Reshapes)) {
      for (const Value* input : node.inputs()) reach(input, need);
    }
  }

  /// `function` is the one that the attribute stands in. The reader has ruled out recursion and deep calls.
  void follow_attribute(const Attribute* attribute, const Function* function, Need need) {
    if (!attribute) return;
    note(attribute->get<Tensor>(), need);
    if (!function || !attribute->is_reference() || !references_.emplace(function, attribute->reference, need).second)
      return;
    for (const Attribute& fallback : function->attribute_defaults) {
      if (fallback.name == attribute->reference) note(fallback.get<Tensor>(), need);
    }
    for (const Node* call : calls_[function]) {
      follow_attribute(call->attribute(attribute->reference), call->graph().function(), need);
    }
  }

  const Model& model_;
  Calls calls_ = calls_in(model_);
  boost::unordered_flat_set<std::pair<const Value*, Need>> reached_;
  boost::unordered_flat_set<std::tuple<const Function*, std::string_view, Need>> references_;
  std::vector<std::pair<const Value*, Need>> pending_;
  std::unordered_set<const Tensor*> found_;
};

}  // namespace

std::unordered_set<const Tensor*> find_shape_operands(const Model& model) { return ShapeOperandSearch(model).run(); }

}  // namespace onnxmill
