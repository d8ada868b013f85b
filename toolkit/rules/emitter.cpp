#include "rules/emitter.h"

#include <algorithm>
#include <deque>

#include "eval/evaluate.h"
#include "rules/evaluation.h"
#include "schema/signature.h"

namespace onnxmill::rules {
namespace {

/// Copies the nodes of a replacement, with its references resolved and its constants in the types that they meet.
class Emitter {
 public:
  /// The match lies in the model of `source`. The nodes go to that of `out`, where their operators mean the same.
  Emitter(const Match& match, Rewriter& source, Rewriter& out)
      : match_(match), side_(match.rule->replacement), source_(source), out_(out), slots_(side_.literals.size()) {}

  Values emit(const std::function<Value*(Operand)>& value_for) && {
    for (const auto& [port, argument] : std::views::zip(side_.graph().inputs(), match_.rule->arguments)) {
      Slot& slot = slots_[port.value->id()];
      slot.value = value_for(match_[argument]);
      if (!slot.value && port.value->initializer()) slot.literal = &made_.emplace_back(*port.value->initializer());
    }
    for (const Node* node : side_.nodes) emit(*node);
    Values results;
    for (const auto& [port, result] : std::views::zip(match_.rule->match.graph().outputs(), match_.rule->results)) {
      results.push_back(value_of(result, match_[port.value].fact(source_).element));
      if (!results.back()) throw Unsupported("its result {} is an input that the model omits", result->name);
    }
    return results;
  }

 private:
  /// What a value of the replacement has become. A literal is written only once its type is known.
  struct Slot {
    Value* value = nullptr;
    const Literal* literal = nullptr;
  };

  Slot slot_of(const Value* value) const {
    if (!value) return {};
    return side_.literal(value) ? Slot{.literal = side_.literal(value)} : slots_[value->id()];
  }

  Value* value_of(const Value* value, ElementType type) {
    const auto [known, literal] = slot_of(value);
    if (!literal) return known;
    const auto tensor = type == ElementType::Undefined ? literal->tensor() : literal->as(type);
    if (!tensor) throw Unsupported("{} cannot hold the constant {}", name_of(type), value->name);
    return out_.pooled_constant(*tensor);
  }

  /// The type that an operand must share with one that is no literal.
  ElementType shared_type(const Node& node, size_t slot) {
    const schema::Signature* signature = schema::signature(node);
    if (!signature || !slot_of(node.input(slot)).literal || !signature->input(slot)->homogeneous) return {};
    bool is_open = false;
    for (size_t other = 0; other < node.inputs().size(); ++other) {
      const Value* value = slot_of(node.input(other)).value;
      if (!value || signature->input(other)->type_variable != signature->input(slot)->type_variable) continue;
      const ElementType type = out_.fact(value).element;
      if (type != ElementType::Undefined) return type;
      if (const auto told = type_told_by_match(*node.input(other))) return *told;
      // What its own custom operator gives, only the rule can know.
      is_open |= !value->producer() || !value->producer()->is(Op::Unknown) || node.input(other)->is_graph_input();
    }
    if (is_open) throw Unsupported("the type that the constant {} must have is unknown", node.input(slot)->name);
    return {};
  }

  /// For an input of unknown type: that of an operand beside it in the match, which it must share.
  std::optional<ElementType> type_told_by_match(const Value& input) const {
    if (!input.is_graph_input()) return std::nullopt;
    for (const auto [node, slot] : match_.rule->arguments[input.input_position()]->uses()) {
      const schema::Signature* signature = schema::signature(*node);
      for (size_t other = 0; signature && signature->input(slot)->homogeneous && other < node->inputs().size();
           ++other) {
        if (!node->input(other) || signature->input(other)->type_variable != signature->input(slot)->type_variable)
          continue;
        const ElementType type = match_[node->input(other)].fact(source_).element;
        if (type != ElementType::Undefined) return type;
      }
    }
    return std::nullopt;
  }

  /// It holds nothing if the attribute is to be left out.
  AttributeValue resolved(const Node& node, const Attribute& attribute) {
    if (!attribute.is_reference()) return attribute.value;
    const schema::Signature* signature = schema::signature(node);
    const AttributeType type = signature ? signature->attribute(attribute.name)->type : attribute.reference_type;
    const AttributeValue* bound = bound_to(match_.attributes, attribute.reference);
    if (bound &&
        (bound->index() == 0 || type == AttributeType::Undefined || bound->index() == size_t{std::to_underlying(type)}))
      return *bound;
    const Answer answer =
        bound ? answer_of(*bound) : evaluate(match_.rule->computed.at(attribute.reference), match_, source_);
    auto value = attribute_from(answer, type);
    if (!value) {
      throw Unsupported("@{} is {}, which {} of {} cannot be", attribute.reference, to_string(answer), attribute.name,
                        node.op_type());
    }
    return std::move(*value);
  }

  void emit(const Node& node) {
    if (node.is(Op::Identity)) {
      slots_[node.output()->id()] = slot_of(node.input(0));
      return;
    }
    Values inputs;
    for (const Value* input : node.inputs()) inputs.push_back(value_of(input, shared_type(node, inputs.size())));
    Attributes attributes;
    for (const Attribute& attribute : node.attributes()) {
      if (AttributeValue value = resolved(node, attribute); value.index() != 0)
        attributes.emplace_back(attribute.name, std::move(value));
    }
    const size_t count = node.outputs().size();
    Node& copy = node.is(Op::Unknown)
                     ? out_.emit_custom(node.operator_name(), *imported_version(side_.graph().imports(), node.domain()),
                                        inputs, std::move(attributes), count)
                     : out_.emit_node(node.op(), inputs, std::move(attributes), count);
    for (size_t index = 0; index < count; ++index) {
      const Value* output = node.output(index);
      if (!output) {
        out_.omit_output(copy, index);
        continue;
      }
      slots_[output->id()].value = copy.output(index);
      if (const Type* type = node.is(Op::Unknown) ? declared_type(*output) : nullptr)
        copy.output(index)->hint = std::make_shared<const Declaration>(Type::tensor(type->element));
    }
    if (node.is(Op::Unknown)) return;
    try {
      schema::require_signature(copy, side_.opset());
    } catch (const ModelError& error) {
      throw Unsupported("{}", error.what());
    }
    if (std::ranges::none_of(node.inputs(), [&](const Value* input) { return slot_of(input).value; }))
      keep_as_literal(node, copy);
  }

  /// What is computed from literals alone can take any type, as they can.
  void keep_as_literal(const Node& node, const Node& copy) {
    const auto results = eval::evaluate(copy, [](const Value& value) { return constant_of(&value); });
    if (!results || !results->front() || results->front()->count() > kFewElements || !node.output()) return;
    const Tensor& result = *results->front();
    const auto precise = result.type() == ElementType::Float32 ? in_double(node, copy) : std::nullopt;
    slots_[node.output()->id()] = {.literal =
                                       precise ? &made_.emplace_back(result, *precise) : &made_.emplace_back(result)};
  }

  std::optional<Tensor> in_double(const Node& node, const Node& copy) const {
    std::vector<Tensor> operands;
    for (const Value* input : node.inputs()) {
      const Literal* literal = slot_of(input).literal;
      if (!literal || literal->tensor().type() != ElementType::Float32) return std::nullopt;
      operands.push_back(*literal->as(ElementType::Float64));
    }
    if (!has(node, Trait::Elementwise) || !has(node, Trait::Standard)) return std::nullopt;
    return eval::apply(node.op(), operands, {std::from_range, copy.attributes()});
  }

  const Match& match_;
  const Side& side_;
  Rewriter& source_;
  Rewriter& out_;
  std::vector<Slot> slots_;
  std::deque<Literal> made_;
};

}  // namespace

Values emit_replacement(const Match& match, Rewriter& rewriter, OpsetViews& views) {
  const Side& side = match.rule->replacement;
  const auto in_model = [&](Operand operand) {
    return operand.implied ? rewriter.pooled_constant(operand.implied->tensor) : operand.value;
  };
  const int opset = rewriter.opset();
  if (std::ranges::all_of(side.nodes,
                          [&](const Node* node) { return views.means_same(node->op(), side.opset(), opset); }))
    return Emitter(match, rewriter, rewriter).emit(in_model);

  if (opset < kOldestOpset || opset > kNewestOpset) throw Unsupported("it cannot be converted to opset {}", opset);
  Excerpt excerpt(side.opset());
  {
    Rewriter apart(excerpt.model());
    const auto stand_in = [&](Operand operand) { return excerpt.stand_in(operand, rewriter); };
    for (Value* result : Emitter(match, rewriter, apart).emit(stand_in)) excerpt.model().graph().add_output(result, {});
    apart.sweep();
  }
  try {
    views.converter().convert(excerpt.model(), opset);
  } catch (const ModelError& error) {
    throw Unsupported("{}", error.what());
  }
  for (const OpsetImport& import : excerpt.model().opset_imports)
    match.nodes.front()->graph().import_domain(import.domain, import.version);
  const Values arguments(std::from_range, excerpt.operands() | std::views::transform(in_model));
  return rewriter.inline_graph(excerpt.model().graph(), arguments);
}

}  // namespace onnxmill::rules
