#include "passes/simplify/elementwise_region.h"

#include <algorithm>
#include <unordered_map>

#include "passes/simplify/runtime_fusions.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

/// Keeps the cost of a match constant. The longest activation that exporters spell out has nine nodes.
constexpr size_t kMaxNodes = 16;

/// The operands whose elements are rearranged along with the result. The others say how the node works.
std::span<Value* const> data_of(const Node& node) {
  return has(node, Trait::Elementwise) || node.is(Op::Concat) ? node.inputs() : node.inputs().first(1);
}

}  // namespace

ElementwiseRegion::ElementwiseRegion(Node& last, const Target& target,
                                     const std::function<bool(const Value&)>& is_source,
                                     const std::function<bool(const Node&)>& also_joins) {
  grow_from(last, target, also_joins);
  std::vector<Node*> candidates = std::exchange(nodes_, {});
  std::ranges::sort(candidates, [](const Node* a, const Node* b) { return a->precedes(*b); });
  const auto is_inside = [&](const Value* value) { return std::ranges::contains(nodes_, value->producer()); };
  const auto follows_source = [&](const Value* value) { return value && (is_inside(value) || is_source(*value)); };
  for (Node* node : candidates) {
    if (std::ranges::none_of(data_of(*node), follows_source)) continue;
    // These broadcast one way only: the first input gives the shape, and the bounds of a Clip must stay scalars.
    if ((node->is(Op::PRelu) && !follows_source(node->input(0))) ||
        (node->is(Op::Clip) && std::ranges::any_of(node->inputs().subspan(1), follows_source))) {
      nodes_.clear();
      inputs_.clear();
      return;
    }
    for (Value* input : data_of(*node)) {
      if (input && !is_inside(input) && !std::ranges::contains(inputs_, input)) inputs_.push_back(input);
    }
    nodes_.push_back(node);
  }
}

// A producer is considered once for each reader, and joins when the last of them has.
void ElementwiseRegion::grow_from(Node& last, const Target& target,
                                  const std::function<bool(const Node&)>& also_joins) {
  const auto may_join = [&](const Node& node) {
    return node.inputs().size() <= kMaxNodes && (has(node, Trait::Elementwise) || (also_joins && also_joins(node))) &&
           !is_protected(node) && !in_quantized_group(node) && !ends_spelled_out_norm(node, target);
  };
  if (may_join(last)) nodes_.push_back(&last);
  for (size_t i = 0; i < nodes_.size(); ++i) {
    for (const Value* input : data_of(*nodes_[i])) {
      Node* source = input ? input->producer() : nullptr;
      if (!source || nodes_.size() == kMaxNodes || std::ranges::contains(nodes_, source)) continue;
      if (is_only_reader_of(*input) && may_join(*source)) nodes_.push_back(source);
    }
  }
}

bool ElementwiseRegion::is_only_reader_of(const Value& value) const {
  if (value.is_graph_output() || value.kept || &value.graph() != &nodes_.front()->graph()) return false;
  return std::ranges::all_of(value.uses(), [&](const Use& use) { return std::ranges::contains(nodes_, use.node); });
}

Value* ElementwiseRegion::emit(std::span<Value* const> replacements, Rewriter& rewriter,
                               const EmitOther& emit_other) const {
  std::unordered_map<const Value*, Value*> copies;
  for (size_t i = 0; i < inputs_.size(); ++i) copies[inputs_[i]] = replacements[i];
  for (const Node* node : nodes_) {
    std::vector<Value*> operands;
    for (const Value* input : data_of(*node)) operands.push_back(copies[input]);
    if (!has(*node, Trait::Elementwise)) {
      copies[node->output()] = emit_other(*node, operands);
      continue;
    }
    Node& copy = rewriter.emit_like(*node, operands);
    copy.annotations = node->annotations;
    copies[node->output()] = copy.output();
  }
  return copies[nodes_.back()->output()];
}

}  // namespace onnxmill::passes
