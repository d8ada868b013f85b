#include "passes/convert/precision/layout.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "passes/convert/precision/masks.h"
#include "passes/convert/precision/weights.h"
#include "rewrite/quantization.h"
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

// The start of a variance or a norm. In float16 it overflows from 256 on.
bool is_summed_square(const Node& node) {
  const bool squares =
      (node.is(Op::Pow) && constant_equals(node.input(1), 2)) || (node.is(Op::Mul) && node.input(0) == node.input(1));
  const Node* user = squares ? node.output()->only_user() : nullptr;
  return user && is_any(*user, {Op::ReduceMean, Op::ReduceSum});
}

bool applies_weights(const Node& node) {
  return is_any(node, {Op::Conv, Op::ConvTranspose, Op::Gemm, Op::GRU, Op::LSTM, Op::RNN}) ||
         (node.is(Op::MatMul) && is_constant(node.input(1))) || (node.is(Op::Gather) && is_constant(node.input(0)));
}

}  // namespace

Layout::Layout(const Settings& settings, Rewriter& rewriter)
    : settings_(settings),
      rewriter_(rewriter),
      types_(rewriter.model().value_id_limit()),
      origins_(types_.size()),
      roles_(rewriter.model().node_id_limit()) {
  const Model& model = rewriter.model();
  Knowledge knowledge(rewriter);
  const auto note_type = [&](const Value* value) {
    if (value) types_[value->id()] = knowledge.element(value);
  };
  for (const Graph* graph : all_graphs(model)) {
    for (const Port& input : graph->inputs()) note_type(input.value);
    std::ranges::for_each(graph->initializers(), note_type);
    for (const Node& node : *graph) std::ranges::for_each(node.outputs(), note_type);
  }
  if (!settings.keep_io_types) converted_ports_.insert(&model.graph());
  if (settings.narrows()) masking_ = nodes_that_mask(model, settings.target);
  choose_functions();

  std::vector<const Node*> nodes;
  for_each_node(model, [&](const Node& node) {
    if (leaves(node.graph())) return;
    roles_[node.id()] = choose_role(node);
    if (roles_[node.id()] == Role::Converts) converted_ports_.insert_range(node.subgraphs());
    nodes.push_back(&node);
  });
  for (const Node* node : nodes | std::views::reverse) settle(*node);
}

bool Layout::is_converted(const Value& value) const {
  if (!is_source(&value)) return false;
  const Node* node = value.producer();
  if (!node) return value.is_graph_input() && converts_ports(value.graph());
  // The statistics of a LayerNormalization have the type that `stash_type` names.
  return roles_[node->id()] == Role::Converts && (!node->is(Op::LayerNormalization) || value.output_index() == 0);
}

Want Layout::want(const Node& node, size_t slot) const {
  const Role role = roles_[node.id()];
  if (node.is(Op::Unknown)) return role == Role::Converts ? Want::Target : Want::Original;
  if (is_control_operand(node, slot) || !schema::signature(node)->input(slot)->allows(settings_.target))
    return Want::Original;
  if (role == Role::Indifferent || (node.is(Op::Cast) && !is_blocked(node))) return Want::Either;
  return role == Role::Converts ? Want::Target : Want::Original;
}

bool Layout::is_typed(const Value* value) const {
  return !value || original_type(*value) != ElementType::Undefined || rewriter_.fact(value).container;
}

bool Layout::has_typed_ports(const Graph& graph) const {
  const auto typed = [&](const Port& port) { return is_typed(port.value) && !port.value->kept; };
  return std::ranges::all_of(graph.inputs(), typed) && std::ranges::all_of(graph.outputs(), typed);
}

bool Layout::is_blocked(const Node& node) const {
  const auto names_it = [&](const std::string& pattern) {
    return pattern == node.name || fnmatch(pattern.c_str(), node.name.c_str(), FNM_NOESCAPE) == 0;
  };
  return node.kept || std::ranges::any_of(node.outputs(), [](const Value* output) { return output && output->kept; }) ||
         std::ranges::contains(settings_.block_ops, node.op_type()) ||
         std::ranges::any_of(settings_.block_nodes, names_it);
}

// A function is converted for all of its calls or for none, so they must all have the same types.
void Layout::choose_functions() {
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
  for (const Function* function : model.functions()) {
    if (!left_functions_.contains(function)) converted_ports_.insert(function->body);
  }
}

bool Layout::schema_allows(const Node& node) const {
  const schema::Signature& signature = *schema::signature(node);
  return std::ranges::all_of(node.outputs(), [&](const Value* output) {
    if (!is_source(output) || (node.is(Op::LayerNormalization) && output->output_index() > 0)) return true;
    const schema::Parameter& parameter = *signature.output(output->output_index());
    return parameter.allows(settings_.target) &&
           (follows_an_input(signature, parameter) || states_its_type(node) || node.is(Op::If));
  });
}

Layout::Role Layout::choose_role(const Node& node) {
  if (node.is(Op::Unknown)) {
    const Function* callee = rewriter_.model().callee(node);
    return callee && converts_ports(*callee->body) ? Role::Converts : Role::Stays;
  }
  const auto is_tensor = [&](const Value* value) { return !value || original_type(*value) != ElementType::Undefined; };
  const auto typed = [&](const Value* value) { return is_typed(value); };
  if (node.is(Op::Range) && is_source(node.output())) origins_[node.output()->id()] = Origin::Precise;
  if (is_blocked(node) || node.is(Op::BitCast) || is_quantize(node) || is_dequantize(node) || !schema_allows(node))
    return Role::Stays;
  if (is_any(node, {Op::If, Op::Loop, Op::Scan})) {
    const bool is_clear =
        std::ranges::all_of(node.inputs(), typed) && std::ranges::all_of(node.outputs(), typed) &&
        std::ranges::none_of(node.outputs(), std::logical_not()) && !node.has_references() &&
        schema::signature(node)->outputs.front().allows(settings_.target) &&
        std::ranges::all_of(node.subgraphs(), [&](const Graph* graph) { return has_typed_ports(*graph); });
    return is_clear ? Role::Converts : Role::Stays;
  }
  if (!std::ranges::all_of(node.inputs(), is_tensor) || !std::ranges::all_of(node.outputs(), is_tensor))
    return Role::Stays;
  if (std::ranges::none_of(node.outputs(), [&](const Value* output) { return is_source(output); }))
    return Role::Indifferent;
  if (!settings_.narrows()) return node.is(Op::Cast) ? Role::OnDemand : Role::Converts;
  return in_quantized_group(node) || masking_.contains(&node) ? Role::Stays : choose_by_origin(node);
}

Layout::Role Layout::choose_by_origin(const Node& node) {
  bool reads_data = applies_weights(node);
  bool reads_precise = node.is(Op::Range);
  for (const Value* input : node.inputs()) {
    if (!is_source(input)) continue;
    reads_data |= origin_of(*input) == Origin::Data;
    reads_precise |= origin_of(*input) == Origin::Precise;
  }
  if (node.is(Op::Cast) && !is_source(node.input(0))) {
    reads_precise = is_integer(original_type(*node.input(0)));
    reads_data = is_floating(original_type(*node.input(0)));
  }
  if (const Attribute* value = node.is(Op::ConstantOfShape) ? node.attribute("value") : nullptr) {
    reads_data = overflows(*value->get<Tensor>(), settings_.target);
  }

  const bool is_precise = is_summed_square(node) || (reads_precise && !reads_data);
  // A sine is small again, however large its argument.
  const bool gives_data = is_precise ? is_any(node, {Op::Sin, Op::Cos}) : reads_data;
  const Origin origin = is_precise ? Origin::Precise : Origin::Fixed;
  for (const Value* output : node.outputs()) {
    if (output) origins_[output->id()] = gives_data ? Origin::Data : origin;
  }
  if (node.is(Op::Cast)) return Role::OnDemand;
  if (is_precise) return Role::Stays;
  if (!reads_data) return Role::OnDemand;
  return only_moves_unconverted(node) ? Role::Passes : Role::Converts;
}

// A constant that overflows counts as data, so that it is clamped rather than cast to infinity at run time.
Layout::Origin Layout::origin_of(const Value& value) const {
  const auto tensor = constant_of(&value);
  if (!tensor) return origins_[value.id()];
  return tensor->byte_size() <= Tensor::kSmallBytes && !overflows(*tensor, settings_.target) ? Origin::Fixed
                                                                                             : Origin::Data;
}

bool Layout::only_moves_unconverted(const Node& node) const {
  using enum Op;
  if (!is_any(node, {Concat, Expand, Flatten, Gather, Identity, Reshape, Slice, Split, Squeeze, Transpose, Unsqueeze}))
    return false;
  return std::ranges::none_of(node.inputs(), [&](const Value* input) {
    return is_source(input) && (is_constant(input) || is_converted(*input));
  });
}

// Its users are settled by now.
void Layout::settle(const Node& node) {
  Role& role = roles_[node.id()];
  if (role != Role::OnDemand && role != Role::Passes) return;
  bool original = false;
  bool target = false;
  for (const Value* output : node.outputs()) {
    if (!is_source(output)) continue;
    if (output->is_graph_output()) (converts_ports(node.graph()) ? target : original) = true;
    for (const Use& use : output->uses()) {
      original |= want(*use.node, use.slot) == Want::Original;
      target |= want(*use.node, use.slot) == Want::Target;
    }
  }
  const bool converts = role == Role::Passes ? target : !original && (target || !settings_.narrows());
  role = converts ? Role::Converts : Role::Stays;
}

}  // namespace onnxmill::precision
