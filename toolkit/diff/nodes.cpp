#include "diff/nodes.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include <ranges>

#include "analysis/labels.h"
#include "ir/walk.h"
#include "support/hash.h"

namespace onnxmill::diff {
namespace {

/// Of a value with more readers than this, the others are not looked at.
constexpr size_t kMostReadersTried = 16;

bool same_operator(const Node& a, const Node& b) {
  return a.op_type() == b.op_type() &&
         (a.domain() == b.domain() || (is_default_domain(a.domain()) && is_default_domain(b.domain())));
}

/// One key for the name of its output and one for its own, where it has them.
std::vector<uint64_t> name_keys(const Node& node) {
  std::vector<uint64_t> keys;
  if (const Value* output = first_output(node))
    keys.push_back(Hasher().add(node.op_type()).add(output->name).add(0).digest());
  if (!node.name.empty()) keys.push_back(Hasher().add(node.op_type()).add(node.name).add(1).digest());
  return keys;
}

uint64_t within(const Graph* graph, uint64_t key) {
  return Hasher().add(key).add(std::hash<const Graph*>()(graph)).digest();
}

}  // namespace

std::vector<std::pair<const Value*, const Value*>> matched_ports(std::span<const Port> a, std::span<const Port> b) {
  boost::unordered_flat_map<std::string_view, const Value*> in_a;
  boost::unordered_flat_set<std::string_view> in_b;
  if (!b.empty() && &b.front().value->graph() == &b.front().value->graph().model().graph()) {
    for (const Port& port : a) in_a.emplace(port.value->name, port.value);
    for (const Port& port : b) in_b.insert(port.value->name);
  }
  std::vector<std::pair<const Value*, const Value*>> pairs;
  for (size_t index = 0; index < b.size(); ++index) {
    const auto named = in_a.find(b[index].value->name);
    const bool is_free = index < a.size() && !in_b.contains(a[index].value->name);
    const Value* by_position = is_free ? a[index].value : nullptr;
    pairs.emplace_back(named == in_a.end() ? by_position : named->second, b[index].value);
  }
  return pairs;
}

NodeMatching::NodeMatching(Both<const Model*> models, const WeightMatching& weights) : weights_(weights) {
  for (const size_t side : {kA, kB}) {
    for_each_node(*models[side], [&](const Node& node) {
      if (!weights.find(side, node.output())) nodes_[side].push_back(&node);
    });
    node_partners_[side].resize(models[side]->node_id_limit());
    value_partners_[side].resize(models[side]->value_id_limit());
  }
  for (const Node* a : nodes_[kA] | std::views::reverse) {
    const uint64_t key = *computation(kA, *a);
    by_computation_[key].push_back(a);
    for (const uint64_t name : name_keys(*a)) {
      by_name_[name].push_back(a);
      if (a->graph().owner() || a->graph().function()) by_name_[within(&a->graph(), name)].push_back(a);
    }
  }
  pair(models[kA]->graph(), models[kB]->graph());
  for (const Function* function : models[kB]->functions()) {
    if (const Function* old = models[kA]->find_function(function->id)) pair(*old->body, *function->body);
  }

  const auto unpaired = std::views::filter([this](const Node* b) { return !partner(kB, *b); });
  for (const Node* b : nodes_[kB] | unpaired) pair_equal(*b);
  for (const Node* b : nodes_[kB] | unpaired) {
    pair_equal(*b);
    if (!partner(kB, *b)) pair_by_name(*b);
  }
  // Going back from the outputs reaches what lies behind a rewritten stretch, which may open new subgraphs.
  for (int round = 0; round < 2; ++round) {
    for (const Node* b : nodes_[kB] | unpaired) {
      pair_equal(*b);
      if (!partner(kB, *b)) pair_by_operand(*b);
    }
    for (const Node* b : nodes_[kB] | std::views::reverse | unpaired) pair_by_result(*b);
  }
}

bool NodeMatching::has_lone_producer(size_t side, const Value& value) const {
  return value.producer() && !partner(side, *value.producer()) && !weights_.find(side, &value);
}

bool NodeMatching::corresponds(const Value* a, const Value* b) const {
  if (!a || !b) return a == b;
  if (value_partners_[kB][b->id()] == a) return true;
  // A value keeps its name when other nodes come to compute it, and its readers have not changed by that.
  if (a->name == b->name && (has_lone_producer(kA, *a) || has_lone_producer(kB, *b))) return true;
  const Weight* old = weights_.find(kA, a);
  const Weight* fresh = weights_.find(kB, b);
  return old && fresh && (old->partner == fresh || old->contents == fresh->contents);
}

void NodeMatching::pair(const Graph& a, const Graph& b) {
  graphs_.push_back({&a, &b});
  graphs_in_a_[&b] = &a;
  for (const auto& [old, fresh] : matched_ports(a.inputs(), b.inputs())) pair(old, fresh);
}

void NodeMatching::pair(const Value* a, const Value* b) {
  if (!a || !b || value_partners_[kA][a->id()] || value_partners_[kB][b->id()]) return;
  value_partners_[kA][a->id()] = b;
  value_partners_[kB][b->id()] = a;
}

bool NodeMatching::pair(const Node* a, const Node& b) {
  if (!a || partner(kA, *a) || !same_operator(*a, b) || weights_.find(kA, a->output())) return false;
  node_partners_[kA][a->id()] = &b;
  node_partners_[kB][b.id()] = a;
  for (const auto [old, fresh] : std::views::zip(a->outputs(), b.outputs())) pair(old, fresh);
  if (!b.has_subgraphs()) return true;
  for (const Attribute& attribute : b.attributes()) {
    const Attribute* counterpart = a->attribute(attribute.name);
    if (!counterpart) continue;
    for (const auto [old, fresh] : std::views::zip(counterpart->graphs(), attribute.graphs())) pair(*old, *fresh);
  }
  return true;
}

const Node* NodeMatching::next_unpaired(Index& index, uint64_t key) const {
  const auto found = index.find(key);
  if (found == index.end()) return nullptr;
  std::vector<const Node*>& nodes = found->second;
  while (!nodes.empty() && partner(kA, *nodes.back())) nodes.pop_back();
  return nodes.empty() ? nullptr : nodes.back();
}

// A hash of the graph, the operator, the attributes and the operands, all in A's terms. Empty if some have none.
std::optional<uint64_t> NodeMatching::computation(size_t side, const Node& node) const {
  Hasher hasher;
  hasher.add(node.op_type());
  for (const Value* input : node.inputs()) {
    const Weight* weight = input && !input->is_graph_input() ? weights_.find(side, input) : nullptr;
    const Value* in_a = input && side == kB ? value_partners_[kB][input->id()] : input;
    if (input && !weight && !in_a) return std::nullopt;
    hasher.add(weight ? weight->contents : (in_a ? uint64_t{in_a->id()} + 1 : 0));
  }
  uint64_t attributes = 0;  // They may come in any order.
  for (const Attribute& attribute : node.attributes())
    attributes += Hasher().add(attribute.name).add(brief(attribute)).digest();
  hasher.add(attributes);
  if (side == kA) return within(&node.graph(), hasher.digest());
  const auto graph = graphs_in_a_.find(&node.graph());
  return graph == graphs_in_a_.end() ? std::nullopt : std::optional(within(graph->second, hasher.digest()));
}

void NodeMatching::pair_equal(const Node& b) {
  const auto key = computation(kB, b);
  const Node* first = key ? next_unpaired(by_computation_, *key) : nullptr;
  if (!first) return;
  // Twins are told apart by their names.
  if (by_computation_[*key].size() > 1) {
    for (const uint64_t name : name_keys(b)) {
      const Node* namesake = next_unpaired(by_name_, name);
      if (namesake && computation(kA, *namesake) == key && pair(namesake, b)) return;
    }
  }
  pair(first, b);
}

// The branches of an If may use the same names, so a node of the same graph comes first.
void NodeMatching::pair_by_name(const Node& b) {
  const auto graph = graphs_in_a_.find(&b.graph());
  for (const uint64_t name : name_keys(b)) {
    if (graph != graphs_in_a_.end() && pair(next_unpaired(by_name_, within(graph->second, name)), b)) return;
    if (pair(next_unpaired(by_name_, name), b)) return;
  }
}

void NodeMatching::pair_by_operand(const Node& b) {
  for (const auto [slot, input] : b.inputs() | std::views::enumerate) {
    const Value* old = input ? value_partners_[kB][input->id()] : nullptr;
    if (const Weight* weight = weights_.find(kB, input); weight && weight->partner && weight->tensor.count() > 1)
      old = input->only_user() ? weight->partner->value : old;
    if (!old) continue;
    for (const Use& use : old->uses() | std::views::take(kMostReadersTried)) {
      if (use.slot == slot && pair(use.node, b)) return;
    }
  }
}

void NodeMatching::pair_by_result(const Node& b) {
  const auto graph = graphs_in_a_.find(&b.graph());
  for (const Value* output : b.outputs()) {
    if (!output) continue;
    if (output->is_graph_output() && graph != graphs_in_a_.end()) {
      const auto ports = graph->second->outputs();
      const size_t position = output->output_position();
      if (ports.size() == b.graph().outputs().size() && pair(ports[position].value->producer(), b)) return;
    }
    for (const Use& use : output->uses() | std::views::take(kMostReadersTried)) {
      const Node* reader = partner(kB, *use.node);
      const Value* old = reader ? reader->input(use.slot) : nullptr;
      if (old && pair(old->producer(), b)) return;
    }
  }
}

}  // namespace onnxmill::diff
