#include "rules/opsets.h"

#include <algorithm>

#include "rules/literal.h"
#include "support/error.h"

namespace onnxmill::rules {

Excerpt::Excerpt(int opset) {
  model_.ir_version = 10;
  model_.opset_imports.push_back({.version = opset});
  model_.axis_names_are_sizes = true;
}

Value* Excerpt::stand_in(Operand operand, Rewriter& source) {
  if (!operand.is_present()) return nullptr;
  if (const auto tensor = operand.constant(); tensor && tensor->count() <= kFewElements)
    return model_.graph().add_initializer({}, *tensor);
  const Fact& fact = operand.fact(source);
  Type type = to_type(fact);
  for (size_t axis = 0; !fact.container && type.shape && axis < type.shape->size(); ++axis) {
    const Dim size = (*fact.shape)[axis];
    if (size.is_number()) continue;
    if (!std::ranges::contains(unknown_sizes_, size)) unknown_sizes_.push_back(size);
    (*type.shape)[axis].value = fmt::format("n{}", std::ranges::find(unknown_sizes_, size) - unknown_sizes_.begin());
  }
  operands_.push_back(operand);
  return model_.graph().add_input({}, {std::move(type)});
}

bool OpsetViews::means_same(Op op, int from, int to) {
  if (from == to || !has(op, Trait::Standard)) return true;
  const auto [known, is_new] = sameness_.try_emplace({op, from, to});
  if (is_new) known->second = converter_.means_same(op, from, to);
  return known->second;
}

std::expected<NodeView, std::string> OpsetViews::view(const Node& node, int opset) {
  if (means_same(node.op(), node.opset(), opset)) return NodeView::of(node);
  auto known = converted_.find({node.id(), opset});
  if (known == converted_.end()) known = converted_.emplace(std::pair(node.id(), opset), convert(node, opset)).first;
  if (!known->second) return std::unexpected(known->second.error());
  NodeView view{node.op(), opset, known->second->attributes};
  for (const auto& input : known->second->inputs) {
    const auto* slot = std::get_if<size_t>(&input);
    view.inputs.push_back(slot ? Operand{node.input(*slot)} : std::get<Operand>(input));
  }
  return view;
}

std::expected<OpsetViews::Converted, std::string> OpsetViews::convert(const Node& node, int opset) {
  Excerpt excerpt(node.opset());
  Graph& graph = excerpt.model().graph();
  std::vector<Value*> stand_ins;
  for (Value* input : node.inputs()) stand_ins.push_back(excerpt.stand_in({input}, rewriter_));
  Node& copy = graph.insert(node.op());
  copy.set_inputs(stand_ins);
  for (const Attribute& attribute : node.attributes()) copy.set_attribute(attribute);
  for (const Value* output : node.outputs()) {
    if (Value* given = copy.add_output(output != nullptr); given && output->is_used()) graph.add_output(given, {});
  }
  try {
    converter_.convert(excerpt.model(), opset);
  } catch (const ModelError& error) {
    return std::unexpected(error.what());
  }
  const Node* result = graph.first_node();
  if (graph.node_count() != 1 || !result->is(node.op()))
    return std::unexpected(fmt::format("at the rule's opset, {}, it would be written with other nodes", opset));

  Converted converted{{std::from_range, result->attributes()}};
  for (const Value* input : result->inputs()) {
    if (!input) {
      converted.inputs.emplace_back(Operand());
    } else if (const auto own = std::ranges::find(stand_ins, input); own != stand_ins.end()) {
      converted.inputs.emplace_back(static_cast<size_t>(own - stand_ins.begin()));
    } else {
      const Tensor& tensor = *input->initializer();
      constants_.push_back({tensor, {tensor.type(), Dims(std::from_range, tensor.dims())}});
      converted.inputs.emplace_back(Operand{.implied = &constants_.back()});
    }
  }
  return converted;
}

}  // namespace onnxmill::rules
