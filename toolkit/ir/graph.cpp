#include "ir/graph.h"

#include <algorithm>

#include "ir/model.h"

namespace onnxmill {
namespace {

/// The distance between the order numbers of nodes that are appended.
constexpr uint64_t kOrderStride = uint64_t{1} << 30;

}  // namespace

bool Graph::encloses(const Graph& other) const {
  const Graph* graph = &other;
  while (graph && graph != this) graph = graph->parent();
  return graph != nullptr;
}

std::vector<OpsetImport>& Graph::imports() const {
  return function_ ? function_->opset_imports : model_->opset_imports;
}

int Graph::opset() const {
  const std::vector<OpsetImport>& all = imports();
  const bool is_plain = all.size() == 1 && all.front().domain.empty();
  const int64_t version = is_plain ? all.front().version : imported_version(all, "").value_or(0);
  return static_cast<int>(std::clamp<int64_t>(version, 0, INT32_MAX));
}

std::vector<Value*> Graph::initializers() const {
  std::vector<Value*> live;
  live.reserve(initializers_.size());
  std::ranges::copy_if(initializers_, std::back_inserter(live), [](const Value* value) { return !value->erased_; });
  return live;
}

Value* Graph::new_value(std::string value_name) {
  model_->mark_edited();
  Value& value = model_->value_pool_.emplace_back(static_cast<uint32_t>(model_->value_pool_.size()), *this);
  value.name = std::move(value_name);
  return &value;
}

Node& Graph::insert(Op op, Node* before) {
  if (!has(op, Trait::Standard)) import_domain(domain_of(op), kForeignDomainVersion);
  return new_node(op, before);
}

Node& Graph::insert(OperatorName operator_name, Node* before) {
  const std::string& domain = operator_name.domain;
  const int64_t version = domain.empty() ? opset() : imported_version(imports(), domain).value_or(0);
  const bool may_be_known = version >= 1 &&
                            version <= (is_default_domain(domain) ? kNewestOpset : kForeignDomainVersion) &&
                            operator_name.overload.empty() && !model_->find_function(operator_name);
  Node& node = new_node(may_be_known ? op_named(operator_name.type, domain) : Op::Unknown, before);
  if (node.is(Op::Unknown) || domain != node.domain()) {
    node.spelling_ = std::make_unique<const OperatorName>(std::move(operator_name));
  }
  return node;
}

void Graph::import_domain(std::string_view domain, int64_t version) {
  if (is_default_domain(domain)) return;
  // Runtimes inline functions, and then need the model to import what those do.
  for (std::vector<OpsetImport>* list : {&imports(), &model_->opset_imports}) {
    if (!std::ranges::contains(*list, domain, &OpsetImport::domain)) list->push_back({std::string(domain), version});
  }
}

Node& Graph::new_node(Op op, Node* before) {
  Node& node = model_->node_pool_.emplace_back(static_cast<uint32_t>(model_->node_pool_.size()), *this, op);
  link(node, before);
  return node;
}

void Graph::link(Node& node, Node* before) {
  node.next_ = before;
  node.previous_ = before ? before->previous_ : last_;
  (node.previous_ ? node.previous_->next_ : first_) = &node;
  (before ? before->previous_ : last_) = &node;
  ++node_count_;
  model_->outline_.update(node);
  if (node.previous_) model_->outline_.update(*node.previous_);
  place_in_order(node);
}

void Graph::unlink(Node& node) {
  (node.previous_ ? node.previous_->next_ : first_) = node.next_;
  (node.next_ ? node.next_->previous_ : last_) = node.previous_;
  --node_count_;
  if (node.previous_) model_->outline_.update(*node.previous_);
}

// Takes the middle of the gap. Where there is none, it spreads out as few of the following nodes as leaves each a gap
// that grows with their number, which costs a logarithm per insertion in the long run (Dietz and Sleator).
void Graph::place_in_order(Node& node) {
  const uint64_t base = node.previous_ ? node.previous_->order_ : 0;
  uint64_t gaps = 2;
  const Node* stop = node.next_;
  for (; stop && stop->order_ - base < gaps * gaps; stop = stop->next_) ++gaps;
  const uint64_t step = stop ? (stop->order_ - base) / gaps : kOrderStride;
  uint64_t order = base;
  for (Node* each = &node; each != stop; each = each->next_) each->order_ = order += step;
}

void Graph::move(Node& node, Node* before) {
  if (before == &node) return;
  model_->mark_edited();
  unlink(node);
  link(node, before);
}

void Graph::erase(Node& node) {
  for (Graph* graph : node.subgraphs()) {
    if (graph->owner_ == &node) graph->erase_contents();
  }
  node.set_inputs({});
  for (Value* output : node.outputs_) {
    if (output) output->erased_ = true;
  }
  node.attributes_ = std::vector<Attribute>();
  node.erased_ = true;
  node.summarize_attributes();
  unlink(node);
}

void Graph::erase_contents() {
  remove_outputs([](size_t) { return true; });
  while (last_) erase(*last_);
  for (Value* value : initializers()) erase_initializer(*value);
  for (const Port& port : inputs_) port.value->erased_ = true;
  inputs_.clear();
}

Value* Graph::add_input(std::string value_name, Declaration declaration) {
  Value* value = new_value(std::move(value_name));
  value->input_position_ = static_cast<uint32_t>(inputs_.size());
  inputs_.push_back({value, std::move(declaration)});
  return value;
}

Value* Graph::add_initializer(std::string value_name, Tensor tensor) {
  Value* value = new_value(std::move(value_name));
  set_initializer(*value, std::move(tensor));
  return value;
}

void Graph::set_initializer(Value& value, Tensor tensor) {
  if (!value.initializer_ && !value.sparse_initializer_) initializers_.push_back(&value);
  value.initializer_ = std::move(tensor);
  value.sparse_initializer_.reset();
}

void Graph::set_sparse_initializer(Value& value, SparseTensor tensor) {
  if (!value.initializer_ && !value.sparse_initializer_) initializers_.push_back(&value);
  value.sparse_initializer_ = std::make_shared<const SparseTensor>(std::move(tensor));
  value.initializer_.reset();
}

Value* Graph::add_sparse_initializer(std::string value_name, SparseTensor tensor) {
  Value* value = new_value(std::move(value_name));
  set_sparse_initializer(*value, std::move(tensor));
  return value;
}

void Graph::erase_initializer(Value& value) {  // NOLINT(readability-convert-member-functions-to-static)
  value.erased_ = true;
  value.initializer_.reset();
  value.sparse_initializer_.reset();
}

void Graph::remove_inputs(const std::function<bool(const Value&)>& drop) {
  std::erase_if(inputs_, [&](const Port& port) {
    Value& value = *port.value;
    if (!drop(value)) return false;
    value.input_position_ = Value::kNowhere;
    value.erased_ = !value.initializer_ && !value.sparse_initializer_;
    return true;
  });
  for (uint32_t position = 0; const Port& port : inputs_) port.value->input_position_ = position++;
}

void Graph::link_output(size_t index) {
  other_output_positions_[index] = std::exchange(outputs_[index].value->output_position_, static_cast<uint32_t>(index));
}

void Graph::add_output(Value* value, Declaration declaration) {
  model_->mark_edited();
  outputs_.push_back({value, std::move(declaration)});
  other_output_positions_.emplace_back();
  link_output(outputs_.size() - 1);
}

void Graph::set_output(size_t index, Value* value) {
  model_->mark_edited();
  uint32_t* link = &outputs_[index].value->output_position_;
  while (*link != index) link = &other_output_positions_[*link];
  *link = other_output_positions_[index];
  outputs_[index].value = value;
  link_output(index);
}

void Graph::remove_outputs(const std::function<bool(size_t)>& drop) {
  std::vector<Port> old = std::exchange(outputs_, {});
  other_output_positions_.clear();
  for (const Port& port : old) port.value->output_position_ = Value::kNowhere;
  for (size_t index = 0; index < old.size(); ++index) {
    if (!drop(index)) add_output(old[index].value, std::move(old[index].declaration));
  }
}

const Port* port_of(const Value& value) {
  if (value.is_erased()) return nullptr;
  if (value.is_graph_input()) return &value.graph().inputs()[value.input_position()];
  return value.is_graph_output() ? &value.graph().outputs()[value.output_position()] : nullptr;
}

bool is_available_at(const Value& value, const Node& node) {
  const Node* ancestor = &node;
  while (ancestor && &ancestor->graph() != &value.graph()) ancestor = ancestor->graph().owner();
  return ancestor && !value.is_erased() && (!value.producer() || value.producer()->precedes(*ancestor));
}

}  // namespace onnxmill
