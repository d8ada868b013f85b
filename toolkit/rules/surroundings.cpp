#include "rules/surroundings.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>

#include "ir/walk.h"
#include "rewrite/quantization.h"

namespace onnxmill::rules {
namespace {

bool comes_first(const Node* a, const Node* b) { return a->precedes(*b); }

/// The nodes from `first` on that the values depend on, in order.
std::vector<Node*> sources_from(const Node& first, std::vector<Value*> pending) {
  boost::unordered_flat_set<Node*> seen;
  std::vector<Node*> sources;
  while (!pending.empty()) {
    Node* node = pending.back() ? pending.back()->producer() : nullptr;
    pending.pop_back();
    if (!node || &node->graph() != &first.graph() || node->precedes(first) || !seen.insert(node).second) continue;
    sources.push_back(node);
    pending.append_range(node->inputs());
    pending.append_range(captured_values(*node));
  }
  std::ranges::sort(sources, comes_first);
  return sources;
}

std::vector<Value*> inputs_of(const Match& match) {
  std::vector<Value*> inputs;
  for (const Port& port : match.rule->match.graph().inputs()) inputs.push_back(match[port.value].value);
  return inputs;
}

}  // namespace

std::optional<std::string> why_tied_in(const Match& match) {
  const Side& side = match.rule->match;
  const auto is_outside = [&](const Use& use) { return !match.contains(use.node); };
  for (const Node* node : side.nodes) {
    for (const Value* inner : node->outputs()) {
      const Value* value = inner && !inner->is_graph_output() ? match[inner].value : nullptr;
      if (value && (value->is_graph_output() || std::ranges::any_of(value->uses(), is_outside)))
        return fmt::format("{}, the result of the {}, is needed elsewhere", inner->name, node->op_type());
    }
  }
  const std::vector<Value*> inputs = inputs_of(match);
  const auto is_matched = [&](const Node* node) { return match.contains(node); };
  // With one output, an input can depend on the match only through an inner value, which no other node reads.
  const bool is_circular =
      side.graph().outputs().size() == 1
          ? std::ranges::any_of(inputs, [&](const Value* input) { return input && is_matched(input->producer()); })
          : std::ranges::any_of(sources_from(*std::ranges::min(match.nodes, comes_first), inputs), is_matched);
  if (is_circular) return "an input of the match depends on the matched nodes";
  return std::nullopt;
}

bool cuts_quantized_group(const Match& match) {
  const auto is_end = [](const Node* node) { return is_quantize(*node) || is_dequantize(*node); };
  return std::ranges::none_of(match.nodes, is_end) &&
         std::ranges::any_of(match.nodes, [](const Node* node) { return in_quantized_group(*node); });
}

void restore_order(const Match& match, std::span<Node* const> new_nodes) {
  const std::span outputs = match.rule->match.graph().outputs();
  if (outputs.size() == 1) return;  // The root then follows all the inputs, and precedes all the readers.
  Node* first = match.nodes.front();
  Graph& graph = first->graph();
  for (const Port& port : outputs) {
    for (const Use& use : match[port.value].value->uses()) {
      Node* reader = use.node;
      while (&reader->graph() != &graph) reader = reader->graph().owner();
      if (!match.contains(reader) && reader->precedes(*first)) first = reader;
    }
  }
  for (Node* node : sources_from(*first, inputs_of(match))) graph.move(*node, first);
  for (Node* node : new_nodes) graph.move(*node, first);
}

}  // namespace onnxmill::rules
