#include "rewrite/rewriter.h"

#include <algorithm>
#include <ranges>

#include "analysis/constants.h"
#include "analysis/hints.h"
#include "ir/walk.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

bool has_outputs(const Node& node) { return std::ranges::any_of(node.outputs(), std::identity()); }

bool has_unproven_declaration(const Value& output, const Fact& proven) {
  const Type& declared = output.graph().outputs()[output.output_position()].declaration.type;
  if (!declared.shape) return false;
  return proven.shape ? is_stale(declared, proven) : std::ranges::any_of(*declared.shape, &Extent::number);
}

}  // namespace

bool Rewriter::last_bit_matters(const Value* value) {
  if (!sensitivity_) sensitivity_.emplace(model_);
  return value && sensitivity_->contains(*value) && !is_integer(fact(value).element);
}

void Rewriter::pass_on_reason(std::string reason) {
  if (model_.observer) model_.observer->declined(origin_, reason);
  if (declines_) declines_->push_back({origin_, std::move(reason)});
}

void Rewriter::announce_edit(const Node& node) const {
  if (model_.observer) model_.observer->editing(node);
}

void Rewriter::announce_copy(const Node& node, const Node& copy) const {
  if (!model_.observer) return;
  model_.observer->copied(node, copy);
  for (const auto [graph, its_copy] : std::views::zip(node.subgraphs(), copy.subgraphs()))
    announce_copy(*graph, *its_copy);
}

void Rewriter::announce_copy(const Graph& graph, const Graph& copy) const {
  if (!model_.observer) return;
  for (const Node* its_copy = copy.first_node(); const Node& node : graph)
    announce_copy(node, *std::exchange(its_copy, its_copy->next()));
}

void Rewriter::insert_before(Node& node) {
  graph_ = &node.graph();
  before_ = &node;
  origin_ = &node;
}

void Rewriter::insert_after(Node& node) {
  insert_before(node);
  before_ = node.next();
}

void Rewriter::insert_at_start(Graph& graph) {
  insert_at_end(graph);
  before_ = graph.first_node();
}

void Rewriter::insert_at_end(Graph& graph) {
  graph_ = &graph;
  before_ = nullptr;
  origin_ = nullptr;
}

Value* Rewriter::constant(Tensor tensor, std::string name) {
  Value* value = nullptr;
  if (graph_->can_hold_initializers()) {
    // IR version 3 would list it among the inputs, which in a subgraph are matched by position.
    if (graph_->owner()) model_.ir_version = std::max<int64_t>(model_.ir_version, 4);
    value = graph_->add_initializer(std::move(name), std::move(tensor));
  } else {
    Node& node = graph_->insert(Op::Constant, before_);
    node.set_attribute({"value", std::move(tensor)});
    value = node.add_output();
    value->name = std::move(name);
  }
  erase_if_unused(*value);
  return value;
}

Value* Rewriter::pooled_constant(Tensor tensor) {
  if (!graph_->can_hold_initializers() || tensor.byte_size() > Tensor::kSmallBytes) return constant(std::move(tensor));
  const uint64_t key = tensor.quick_hash() + std::hash<const Graph*>()(graph_);
  if (const auto entry = pool_.find(key); entry != pool_.end()) {
    Value* old = entry->second;
    if (!old->is_erased() && &old->graph() == graph_ && old->initializer()->identical_to(tensor)) return old;
  }
  return pool_[key] = constant(std::move(tensor));
}

Value* Rewriter::emit(Op op, const std::vector<Value*>& inputs, std::vector<Attribute> attributes) {
  return emit_node(op, inputs, std::move(attributes), 1).output();
}

Node& Rewriter::emit_node(Op op, const std::vector<Value*>& inputs, std::vector<Attribute> attributes,
                          size_t output_count) {
  // Other new nodes only read what the nodes that they replace have read.
  if (op == Op::Shape || op == Op::Size) prepare_for_readers(inputs);
  return fill(graph_->insert(op, before_), inputs, std::move(attributes), output_count);
}

Node& Rewriter::emit_custom(OperatorName name, int64_t version, const std::vector<Value*>& inputs,
                            std::vector<Attribute> attributes, size_t output_count) {
  graph_->import_domain(name.domain, version);
  return fill(graph_->insert(std::move(name), before_), inputs, std::move(attributes), output_count);
}

Node& Rewriter::fill(Node& node, const std::vector<Value*>& inputs, std::vector<Attribute> attributes,
                     size_t output_count) {
  node.set_inputs(inputs);
  node.reserve_attributes(attributes.size());
  for (Attribute& attribute : attributes) node.set_attribute(std::move(attribute));
  for (size_t index = 0; index < output_count; ++index) node.add_output();
  node.trim();
  if (origin_) {
    lend_name(*origin_, node);
    node.ancestors = origin_->ancestors;
    node.annotations.doc = origin_->annotations.doc;
    node.annotations.metadata = origin_->annotations.metadata;
  }
  if (model_.observer) model_.observer->created(node, origin_);
  succession_.add_heir(node);
  worklist_.push(node);
  erase_if_unused(node);
  return node;
}

Node& Rewriter::emit_like(const Node& node, const std::vector<Value*>& inputs, std::vector<Attribute> overrides) {
  for (const Attribute& own : node.attributes()) {
    if (std::ranges::contains(overrides, own.name, &Attribute::name)) continue;
    overrides.push_back(Cloner().clone(own, *graph_));
    for (const auto [graph, copy] : std::views::zip(own.graphs(), overrides.back().graphs()))
      announce_copy(*graph, *copy);
  }
  Node& copy = emit_node(node.op(), inputs, std::move(overrides), node.outputs().size());
  if (&node != origin_ && !node.name.empty()) {
    lend_name(node, copy);
    if (origin_) inherit(copy, *origin_);
  }
  return copy;
}

Node& Rewriter::emit_with(Op op, Value* input, const IntsOperands& operands, std::vector<Attribute> attributes,
                          size_t output_count) {
  std::vector<Value*> inputs = {input};
  for (const auto& [name, values] : operands) {
    if (const auto index = schema::input_index(op, opset(), name)) {
      inputs.resize(std::max(inputs.size(), *index + 1));
      inputs[*index] = constant(Tensor::list(values));
    } else {
      attributes.emplace_back(std::string(name), values);
    }
  }
  return emit_node(op, inputs, std::move(attributes), output_count);
}

std::vector<Value*> Rewriter::inline_graph(const Graph& body, std::span<Value* const> arguments,
                                           Cloner::ResolveReference resolve) {
  Cloner cloner(std::move(resolve));
  for (size_t index = 0; index < body.inputs().size(); ++index) {
    cloner.map(body.inputs()[index].value, index < arguments.size() ? arguments[index] : nullptr);
  }
  for (Value* value : body.initializers()) {
    if (value->is_graph_input() && cloner.mapped(value)) continue;
    Value* copy =
        value->initializer() ? constant(*value->initializer(), value->name) : cloner.clone_initializer(*value, *graph_);
    copy->kept = value->kept;
    cloner.map(value, copy);
  }
  const auto adopt = [this](Node& copy) {
    if (origin_) inherit(copy, *origin_);
    worklist_.push(copy);
  };
  for (const Node& node : body) {
    Node& copy = cloner.clone(node, *graph_, before_);
    if (origin_ && copy.annotations.metadata.empty()) copy.annotations.metadata = origin_->annotations.metadata;
    // The bodies that define operators have no names for their nodes.
    if (origin_ && copy.name.empty() && &body.model() != &model_) lend_name(*origin_, copy);
    if (model_.observer) model_.observer->created(copy, origin_);
    announce_copy(node, copy);
    adopt(copy);
    erase_if_unused(copy);
    for (Graph* subgraph : copy.subgraphs()) for_each_node(*subgraph, adopt);
  }
  std::vector<Value*> outputs;
  for (const Port& port : body.outputs()) outputs.push_back(cloner.mapped(port.value));
  return outputs;
}

bool Rewriter::needs_identity(const Value& from, const Value& to) {
  const bool has_role = to.is_graph_input() || to.is_graph_output() || to.kept || to.sparse_initializer();
  return (from.is_graph_output() || from.kept) && (has_role || &to.graph() != &from.graph());
}

bool Rewriter::needs_shield(const Value& from, const Value& to) {
  const auto is_other = [&](const Use& use) { return use.node != from.producer(); };
  return from.is_graph_output() && to.producer() && std::ranges::any_of(to.uses(), is_other) &&
         has_unproven_declaration(from, fact(&to));
}

// An output that is about to get readers passes its declaration on to an Identity, unless that is proven.
void Rewriter::prepare_for_readers(std::span<Value* const> values) {
  for (Value* value : values) {
    if (!value || !value->is_graph_output() || !value->producer() || value->kept) continue;
    if (has_unproven_declaration(*value, fact(value))) hand_over_role(*value, *append_identity(value->graph(), value));
  }
}

Value* Rewriter::append_identity(Graph& graph, Value* input) {
  Node& identity = graph.insert(Op::Identity);
  identity.set_input(0, input);
  worklist_.push(identity);
  return identity.add_output();
}

void Rewriter::replace(Value* from, Value* to) {
  if (from == to) return;
  if (model_.observer) model_.observer->replacing(*from, *to);
  if (from->producer() && to->producer() && from->producer()->is(to->producer()->op()))
    inherit(*to->producer(), *from->producer());
  const bool adds_identity = needs_identity(*from, *to) || needs_shield(*from, *to);
  if (!from->uses().empty()) prepare_for_readers({&to, 1});
  redirect_uses(*from, *to);
  hand_over_role(*from, adds_identity ? *append_identity(from->graph(), to) : *to);
  release(from);
}

void Rewriter::hand_over_role(Value& from, Value& to) {
  Graph& graph = from.graph();
  const bool name_matters = from.is_graph_output() || from.kept;
  if (name_matters || (to.name.empty() && !from.is_graph_input())) {
    to.name = from.is_graph_input() ? from.name : std::exchange(from.name, {});
    to.hint = std::exchange(from.hint, nullptr);
    to.kept |= std::exchange(from.kept, false);
  }
  while (from.is_graph_output()) {
    const size_t index = from.output_position();
    graph.set_output(index, &to);
    // A subgraph may leave an output's type to be inferred from its node, but not from an initializer.
    if (Type& type = graph.output_declaration(index).type; to.initializer() && type.element == ElementType::Undefined) {
      type = Type::tensor(to.initializer()->type(), to.initializer()->dims());
    }
    if (graph.owner()) touch(*graph.owner());
  }
}

void Rewriter::redirect_uses(Value& from, Value& to) {
  const bool may_tell_more = !is_constant(&from) || !is_constant(&to);
  for (const Use use : absl::InlinedVector<Use, 4>(from.uses().begin(), from.uses().end())) {
    if (use.node == to.producer()) continue;  // As when `to` is a Cast of `from`.
    use.node->set_input(use.slot, &to);
    touch(*use.node, may_tell_more);
  }
}

void Rewriter::replace_outputs(Node& node, std::span<Value* const> values) {
  for (size_t index = 0; index < values.size(); ++index) {
    if (node.output(index) && values[index]) replace(node.output(index), values[index]);
  }
}

void Rewriter::set_op(Node& node, Op op) {
  announce_edit(node);
  lend_name(node, node);
  node.set_op(op);
  notify_changed(node);
}

void Rewriter::set_input(Node& node, size_t index, Value* value) {
  announce_edit(node);
  Value* old = node.input(index);
  node.set_input(index, value);
  release(old);
  notify_changed(node);
}

void Rewriter::set_inputs(Node& node, const std::vector<Value*>& values) {
  announce_edit(node);
  const std::vector old(node.inputs().begin(), node.inputs().end());
  node.set_inputs(values);
  for (Value* value : old) release(value);
  notify_changed(node);
}

void Rewriter::set_attribute(Node& node, Attribute attribute) {
  announce_edit(node);
  release_captures(node);
  node.set_attribute(std::move(attribute));
  notify_changed(node);
}

void Rewriter::remove_attribute(Node& node, std::string_view name) {
  announce_edit(node);
  release_captures(node);
  node.remove_attribute(name);
  notify_changed(node);
}

void Rewriter::omit_output(Node& node, size_t index) {
  if (node.output(index)) node.omit_output(index);
  node.trim();
  touch(node);
}

void Rewriter::notify_changed(Node& node) {
  succession_.add_heir(node);
  touch(node);
  for (const Value* output : node.outputs()) {
    if (!output) continue;
    for (const Use& use : output->uses()) worklist_.push(*use.node);
  }
}

void Rewriter::touch(Node& node, bool may_tell_more) {
  edited_since_sensitivity_ = true;
  if (may_tell_more) shapes_.invalidate(node);
  worklist_.push(node);
}

void Rewriter::erase_if_unused(Value& value) {
  if (value.producer()) {
    erase_if_unused(*value.producer());
  } else if (!value.is_graph_input()) {
    maybe_unused_initializers_.push_back(&value);
  }
}

// For a value that has just lost a use.
void Rewriter::release(Value* value) {
  if (!value) return;
  erase_if_unused(*value);
  if (Node* user = value->only_user()) worklist_.push(*user);
}

void Rewriter::release_captures(const Node& node) {
  for (Value* value : captured_values(node)) erase_if_unused(*value);
}

void Rewriter::erase(Node& node) {
  const absl::InlinedVector<Value*, 8> inputs(node.inputs().begin(), node.inputs().end());
  release_captures(node);
  edited_since_sensitivity_ = true;
  if (before_ == &node) before_ = node.next();
  if (model_.observer) model_.observer->erasing(node);
  succession_.add_erased(node);
  node.graph().erase(node);
  for (Value* input : inputs) release(input);
}

// Outside the driver, the edits since the last sweep may be many that have nothing to do with each other.
size_t Rewriter::sweep() {
  succession_.clear();
  return erase_unused();
}

size_t Rewriter::erase_unused() {
  size_t erased = 0;
  while (!maybe_unused_nodes_.empty()) {
    Node& node = *maybe_unused_nodes_.back();
    maybe_unused_nodes_.pop_back();
    // A custom node without outputs can only be there for some effect.
    if (node.is_erased() || node.kept || node.is_used() || (node.is(Op::Unknown) && !has_outputs(node))) continue;
    erase(node);
    ++erased;
  }
  for (Value* value : maybe_unused_initializers_) {
    if (value->is_erased() || value->is_used() || value->is_graph_input()) continue;
    value->graph().erase_initializer(*value);
    ++erased;
  }
  maybe_unused_initializers_.clear();
  return erased;
}

}  // namespace onnxmill
