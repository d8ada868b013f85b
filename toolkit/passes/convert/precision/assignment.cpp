#include "passes/convert/precision/assignment.h"

#include <algorithm>
#include <ranges>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "passes/convert/precision/passages.h"
#include "passes/convert/precision/roles.h"
#include "rewrite/quantization.h"
#include "rewrite/rewriter.h"
#include "schema/attributes.h"
#include "schema/signature.h"

namespace onnxmill::precision {
namespace {

bool is_any(const Node& node, std::initializer_list<Op> ops) { return std::ranges::contains(ops, node.op()); }

// Coordinates, counts and rates, which are not data although they have a type variable of their own.
bool is_control_operand(const Node& node, size_t slot) {
  return (is_any(node, {Op::Resize, Op::Dropout}) && slot == 1) || (node.is(Op::OneHot) && slot < 2);
}

// Operators whose output type is set by an attribute that the pass can change.
bool states_its_type(const Node& node) {
  return is_any(node, {Op::Cast, Op::ConstantOfShape}) && !node.has_references();
}

bool follows_an_input(const schema::Signature& signature, const schema::Parameter& output) {
  return std::ranges::contains(signature.inputs, output.type_variable, &schema::Parameter::type_variable);
}

bool is_batch_transpose_of_product(const Node& node) {
  const auto perm = node.is(Op::Transpose) ? schema::attribute<Ints>(node, "perm") : std::nullopt;
  if (!perm || perm->size() < 3) return false;
  return std::ranges::equal(std::span(*perm).first(perm->size() - 2),
                            std::views::iota(1, static_cast<int>(perm->size()) - 1)) &&
         std::ranges::any_of(node.output()->uses(), [](const Use& use) { return use.node->is(Op::MatMul); });
}

// The statistics of a normalization have a type of their own.
bool is_statistic(const Value& output) {
  const schema::Signature& signature = *schema::signature(*output.producer());
  return has(*output.producer(), Trait::Normalizes) &&
         !follows_an_input(signature, *signature.output(output.output_index())) && output.output_index() > 0;
}

}  // namespace

TypeAssignment::TypeAssignment(const Settings& settings, const NodeSelection& blocked, Rewriter& rewriter)
    : settings_(settings),
      blocked_(blocked),
      rewriter_(rewriter),
      types_(rewriter.model().value_id_limit()),
      roles_(rewriter.model().node_id_limit()),
      converted_values_(types_.size()) {
  const Model& model = rewriter.model();
  for (const Graph* graph : all_graphs(model)) {
    for (const Value* value : values_of(*graph)) types_[value->id()] = rewriter.fact(value).element;
  }
  if (settings.narrows()) needs_ = std::make_unique<Needs>(model, types_);
  if (!settings.keep_io_types) choose_interface();
  choose_functions();

  std::vector<const Node*> nodes;
  for_each_node(model, [&](const Node& node) {
    if (!leaves(node.graph())) nodes.push_back(&node);
  });
  choose_passages(nodes);
  for (const Node* node : nodes) {
    if (roles_[node->id()] != Role::Encloses) assign(*node, choose_role(*node));
  }
  for (const Node* node : nodes | std::views::reverse) settle(*node);
}

Want TypeAssignment::want(const Node& node, size_t slot) const {
  const Role role = roles_[node.id()];
  if (role == Role::Encloses) return converted_operands_.contains({node.id(), slot}) ? Want::Target : Want::Original;
  if (node.is(Op::Unknown) || is_control_operand(node, slot) ||
      !schema::signature(node)->input(slot)->allows(settings_.target))
    return Want::Original;
  if (role == Role::Indifferent || (node.is(Op::Cast) && !is_blocked(node))) return Want::Either;
  if (role == Role::Converts) return Want::Target;
  const bool is_held = needs_ && needs_->needs_float32(node) && !is_blocked(node) && !in_quantized_group(node);
  const auto weight = is_held && (is_layer(node) || node.is(Op::Add)) ? constant_of(node.input(slot)) : std::nullopt;
  const bool rounds = weight && weight->byte_size() > Tensor::kSmallBytes && needs_->may_be_rounded(*node.input(slot));
  return rounds ? Want::Rounded : Want::Original;
}

bool TypeAssignment::is_typed(const Value* value) const {
  return !value || original_type(*value) != ElementType::Undefined || rewriter_.fact(value).container;
}

bool TypeAssignment::has_typed_ports(const Graph& graph) const {
  const auto typed = [&](const Port& port) { return is_typed(port.value) && !port.value->kept; };
  return std::ranges::all_of(graph.inputs(), typed) && std::ranges::all_of(graph.outputs(), typed);
}

bool TypeAssignment::is_blocked(const Node& node) const {
  return node.kept || blocked_.contains(node) ||
         std::ranges::any_of(node.outputs(), [](const Value* output) { return output && output->kept; });
}

// A function is converted for all of its calls or for none, so they must all have the same types.
void TypeAssignment::choose_functions() {
  const Model& model = rewriter_.model();
  std::vector<const Function*> pending;
  const auto leave = [&](const Function* function) {
    if (function && left_functions_.insert(function).second) pending.push_back(function);
  };
  for (const Function* function : model.functions()) {
    if (!has_typed_ports(*function->body) || function->body->opset() == 0) leave(function);
  }
  for_each_node(model, [&](const Node& node) {
    if (node.is(Op::Unknown) && (is_blocked(node) || node.has_subgraphs())) leave(model.callee(node));
  });
  while (!pending.empty()) {
    const Function* function = pending.back();
    pending.pop_back();
    for_each_node(*function->body, [&](const Node& node) { leave(model.callee(node)); });
  }
}

// The user has asked for it, so only a port that is sure to overflow or vanish keeps its type.
void TypeAssignment::choose_interface() {
  const Graph& graph = rewriter_.model().graph();
  const auto choose = [&](const Port& port) {
    if (!is_source(port.value)) return;
    if (needs_ && (needs_->estimate(*port.value).overflows() || needs_->estimate(*port.value).is_faint())) return;
    converted_ports_.insert(&port);
  };
  std::ranges::for_each(graph.inputs(), choose);
  std::ranges::for_each(graph.outputs(), choose);
  for (const Port& input : graph.inputs()) converted_values_[input.value->id()] = converts(input);
}

bool TypeAssignment::converts_bodies(const Node& node) const {
  if (node.is(Op::Unknown)) {
    const Function* callee = rewriter_.model().callee(node);
    return callee && !left_functions_.contains(callee);
  }
  const auto typed = [&](const Value* value) { return is_typed(value); };
  return is_any(node, {Op::If, Op::Loop, Op::Scan}) && !is_blocked(node) && !node.has_references() &&
         std::ranges::all_of(node.inputs(), typed) && std::ranges::all_of(node.outputs(), typed) &&
         std::ranges::none_of(node.outputs(), std::logical_not()) &&
         schema::signature(node)->outputs.front().allows(settings_.target) &&
         std::ranges::all_of(node.subgraphs(), [&](const Graph* graph) { return has_typed_ports(*graph); });
}

// A group of ports converts unless something that comes out of one needs float32.
void TypeAssignment::choose_passages(const std::vector<const Node*>& nodes) {
  std::vector<std::pair<const Node*, Passage>> passages;
  std::unordered_set<const Port*> held_groups;
  for (const Node* node : nodes) {
    if (!converts_bodies(*node)) continue;
    roles_[node->id()] = Role::Encloses;
    for (const Passage& way : passages_of(*node)) {
      if (!is_source(way.port->value)) continue;
      passages.emplace_back(node, way);
      if (way.to && is_at_risk(*way.to)) held_groups.insert(way.group);
    }
  }
  for (const auto& [node, way] : passages) {
    if (held_groups.contains(way.group)) continue;
    converted_ports_.insert(way.port);
    if (way.to) converted_values_[way.to->id()] = true;
    if (way.slot) converted_operands_.emplace(node->id(), *way.slot);
  }
}

bool TypeAssignment::schema_allows(const Node& node) const {
  const schema::Signature& signature = *schema::signature(node);
  return std::ranges::all_of(node.outputs(), [&](const Value* output) {
    if (!is_source(output) || is_statistic(*output)) return true;
    const schema::Parameter& parameter = *signature.output(output->output_index());
    return parameter.allows(settings_.target) && (follows_an_input(signature, parameter) || states_its_type(node));
  });
}

TypeAssignment::Role TypeAssignment::choose_role(const Node& node) const {
  if (node.is(Op::Unknown) || node.has_subgraphs() || is_blocked(node) || node.is(Op::BitCast) || is_quantize(node) ||
      is_dequantize(node) || !schema_allows(node))
    return Role::Stays;
  const auto is_tensor = [&](const Value* value) { return !value || original_type(*value) != ElementType::Undefined; };
  if (!std::ranges::all_of(node.inputs(), is_tensor) || !std::ranges::all_of(node.outputs(), is_tensor))
    return Role::Stays;
  if (std::ranges::none_of(node.outputs(), [&](const Value* output) { return is_source(output); }))
    return Role::Indifferent;
  if (needs_) return choose_narrow_role(node);
  return node.is(Op::Cast) ? Role::OnDemand : Role::Converts;
}

std::string_view TypeAssignment::reason_to_stay(const Node& node) const {
  if (is_blocked(node)) return "it is blocked, or kept";
  if (in_quantized_group(node)) return kQuantizedGroup;
  if (node.is(Op::Unknown)) return "its operator is not known";
  if (!schema_allows(node)) return "the opset or the target lacks its operator for that type";
  if (needs_ && needs_->needs_float32(node)) return "it may need the range or the precision of float32";
  if (needs_ && provokes_a_fault(node)) return "the runtime would fail on the model";
  return "the nodes around it keep their type";
}

TypeAssignment::Role TypeAssignment::choose_narrow_role(const Node& node) const {
  if (needs_->needs_float32(node) || in_quantized_group(node) || provokes_a_fault(node)) return Role::Stays;
  const auto is_fixed = [&](const Value* output) { return !is_source(output) || needs_->estimate(*output).is_fixed(); };
  if (node.is(Op::Cast) || std::ranges::all_of(node.outputs(), is_fixed)) return Role::OnDemand;
  return only_moves_unconverted(node) ? Role::Passes : Role::Converts;
}

// Whether the runtime would fail on the model if this node were converted. The nodes before it have their roles.
bool TypeAssignment::provokes_a_fault(const Node& node) const {
  const Target& runtime = rewriter_.target();
  if (runtime.has(Quirk::BatchTransposeCrashes) && is_batch_transpose_of_product(node)) return true;
  const auto stays_as = [&](const Value* value, Op op) {
    return value->producer() && value->producer()->is(op) && roles_[value->producer()->id()] == Role::Stays;
  };
  const auto is_centred = [&](const Value* value) { return stays_as(value, Op::Sub); };
  const auto is_wide_norm = [&](const Value* value) {
    return (stays_as(value, Op::Div) || stays_as(value, Op::Mul)) &&
           std::ranges::any_of(value->producer()->inputs(), is_centred);
  };
  return runtime.has(Quirk::NormFusionMixesTypes) && node.is(Op::Mul) &&
         std::ranges::any_of(node.inputs(), is_wide_norm);
}

bool TypeAssignment::only_moves_unconverted(const Node& node) const {
  return has(node, Trait::MovesData) && std::ranges::none_of(node.inputs(), [&](const Value* input) {
           return is_source(input) && (is_constant(input) || is_converted(*input));
         });
}

void TypeAssignment::assign(const Node& node, Role role) {
  roles_[node.id()] = role;
  if (role != Role::Converts) return;
  for (const Value* output : node.outputs()) {
    if (is_source(output) && !is_statistic(*output)) converted_values_[output->id()] = true;
  }
}

// Its users are settled by now.
void TypeAssignment::settle(const Node& node) {
  const Role role = roles_[node.id()];
  if (role != Role::OnDemand && role != Role::Passes) return;
  bool original = false;
  bool target = false;
  for (const Value* output : node.outputs()) {
    if (!is_source(output)) continue;
    if (output->is_graph_output())
      (converts(node.graph().outputs()[output->output_position()]) ? target : original) = true;
    for (const Use& use : output->uses()) {
      const Want wanted = want(*use.node, use.slot);
      original |= wanted == Want::Original;
      target |= wanted == Want::Target;
    }
  }
  const bool is_wanted = role == Role::Passes ? target : !original && (target || !settings_.narrows());
  assign(node, is_wanted ? Role::Converts : Role::Stays);
}

}  // namespace onnxmill::precision
