#include "ir/node.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/model.h"

namespace onnxmill {

OperatorName Node::operator_name() const {
  return spelling_ ? *spelling_ : OperatorName{std::string(domain_of(op_)), std::string(name_of(op_))};
}

int Node::opset() const { return graph_->opset(); }

const Attribute* Node::attribute(std::string_view attribute_name) const {
  const auto found = std::ranges::find(attributes_, attribute_name, &Attribute::name);
  return found == attributes_.end() ? nullptr : &*found;
}

void Node::summarize_attributes() {
  has_references_ = std::ranges::any_of(attributes_, &Attribute::is_reference);
  has_subgraphs_ = std::ranges::any_of(attributes_, [](const Attribute& each) { return !each.graphs().empty(); });
  graph_->model().outline_.update(*this);
}

std::vector<Graph*> Node::subgraphs() const {
  std::vector<Graph*> graphs;
  if (!has_subgraphs_) return graphs;
  for (const Attribute& each : attributes_) graphs.append_range(each.graphs());
  return graphs;
}

Graph* Node::subgraph(std::string_view attribute_name) const {
  const Attribute* found = attribute(attribute_name);
  return found && found->get<Graph*>() ? *found->get<Graph*>() : nullptr;
}

void Node::unlink_input(size_t index) {
  Value* value = std::exchange(inputs_[index], nullptr);
  if (!value) return;
  const Use moved = value->uses_.back();
  value->uses_[use_indices_[index]] = moved;
  moved.node->use_indices_[moved.slot] = use_indices_[index];
  value->uses_.pop_back();
}

void Node::set_input(size_t index, Value* value) {
  graph_->model().mark_edited();
  while (index >= inputs_.size()) {
    inputs_.push_back(nullptr);
    use_indices_.push_back(0);
  }
  unlink_input(index);
  if (!value) return;
  inputs_[index] = value;
  use_indices_[index] = static_cast<uint32_t>(value->uses_.size());
  value->uses_.push_back({this, static_cast<uint32_t>(index)});
}

void Node::set_inputs(std::span<Value* const> values) {
  // A copy, since `values` may be a part of the present inputs.
  const absl::InlinedVector<Value*, 8> wanted(values.begin(), values.end());
  for (size_t index = 0; index < inputs_.size(); ++index) unlink_input(index);
  inputs_.clear();
  use_indices_.clear();
  for (size_t index = 0; index < wanted.size(); ++index) set_input(index, wanted[index]);
}

Value* Node::add_output(bool present) {
  Value* value = present ? graph_->new_value({}) : nullptr;
  if (value) {
    value->producer_ = this;
    value->output_index_ = static_cast<uint32_t>(outputs_.size());
  }
  outputs_.push_back(value);
  return value;
}

void Node::omit_output(size_t index) {
  if (Value* value = std::exchange(outputs_[index], nullptr)) value->erased_ = true;
}

void Node::trim() {
  while (!inputs_.empty() && !inputs_.back()) inputs_.pop_back();
  use_indices_.resize(inputs_.size());
  while (!outputs_.empty() && !outputs_.back()) outputs_.pop_back();
}

void Node::set_attribute(Attribute attribute) {
  for (Graph* graph : attribute.graphs()) graph->owner_ = this;
  const auto found = std::ranges::find(attributes_, attribute.name, &Attribute::name);
  if (found == attributes_.end()) {
    attributes_.push_back(std::move(attribute));
    if (attributes_.back().is_reference() || !attributes_.back().graphs().empty()) summarize_attributes();
    return;
  }
  for (Graph* graph : found->graphs()) {
    if (graph->owner_ == this && !std::ranges::contains(attribute.graphs(), graph)) graph->erase_contents();
  }
  *found = std::move(attribute);
  summarize_attributes();
}

void Node::remove_attribute(std::string_view attribute_name) {
  const auto found = std::ranges::find(attributes_, attribute_name, &Attribute::name);
  if (found == attributes_.end()) return;
  for (Graph* graph : found->graphs()) {
    if (graph->owner_ == this) graph->erase_contents();
  }
  attributes_.erase(found);
  summarize_attributes();
}

void Node::set_op(Op op) {
  op_ = op;
  graph_->model().outline_.update(*this);
  graph_->import_domain(domain_of(op), kForeignDomainVersion);
  spelling_.reset();
}

void Node::mark_unknown() {
  if (!spelling_) spelling_ = std::make_unique<const OperatorName>(operator_name());
  op_ = Op::Unknown;
  graph_->model().outline_.update(*this);
}

std::string describe(const Node& node) {
  if (!node.name.empty()) return fmt::format(R"({} node "{}")", node.op_type(), node.name);
  for (const Value* output : node.outputs()) {
    if (output && !output->name.empty()) {
      return fmt::format(R"({} node that produces "{}")", node.op_type(), output->name);
    }
  }
  return fmt::format("unnamed {} node", node.op_type());
}

}  // namespace onnxmill
