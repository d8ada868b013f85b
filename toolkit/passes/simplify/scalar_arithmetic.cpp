#include "passes/simplify/scalar_arithmetic.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "analysis/constants.h"
#include "passes/simplify/reshaping.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

/// These keep the cost of a match constant.
constexpr size_t kMaxScalarNodes = 32;
constexpr size_t kMaxUses = 32;

class ScalarArithmetic {
 public:
  ScalarArithmetic(Node& start, Rewriter& rewriter) : graph_(start.graph()), rewriter_(rewriter) {
    consider(&start);
    for (size_t i = 0; i < nodes_.size() && nodes_.size() <= kMaxScalarNodes; ++i) {
      const Node& node = *nodes_[i];
      if (!node.is(Op::Gather)) {
        for (const Value* input : node.inputs()) consider(input->producer());
      }
      for (const Use& use : node.output()->uses()) consider(use.node);
    }
    std::ranges::sort(nodes_, [](const Node* a, const Node* b) { return a->precedes(*b); });
  }

  /// Negative if `rewrite` saves nodes.
  int added_nodes() const {
    int added = 0;
    std::unordered_map<const Value*, bool> has_vector;
    for (const Node* node : nodes_) {
      // An operand that is no vector yet would broadcast, but some operand has to give the result its axis.
      const bool is_vector = node->is(Op::Gather) ||
                             std::ranges::any_of(node->inputs(), [&](const Value* input) { return has_vector[input]; });
      if (!is_vector) return 0;
      has_vector[node->output()] = true;
      bool needs_scalar = node->output()->is_graph_output();
      for (const Use& use : node->output()->uses()) {
        added -= is_unsqueeze(use) ? 1 : 0;
        needs_scalar |= !is_unsqueeze(use) && !reads_as_vector(use);
      }
      added += needs_scalar ? 1 : 0;
    }
    return nodes_.size() > kMaxScalarNodes ? 0 : added;
  }

  void rewrite() {
    std::unordered_map<const Value*, Value*> vectors;
    for (Node* node : nodes_) {
      rewriter_.insert_before(*node);
      std::vector<Value*> inputs;
      for (Value* input : node->inputs()) inputs.push_back(vectors.contains(input) ? vectors[input] : input);
      if (node->is(Op::Gather)) inputs[1] = rewriter_.constant(constant_of(inputs[1])->reshaped({1}));
      vectors[node->output()] = rewriter_.emit_like(*node, inputs).output();
    }
    for (Node* node : nodes_) {
      Value* scalar = node->output();
      for (const Use use : std::vector(scalar->uses().begin(), scalar->uses().end())) {
        if (is_unsqueeze(use)) rewriter_.replace(use.node->output(), vectors[scalar]);
      }
      // Other readers keep their Gather, which costs no more than a Squeeze.
      if (node->is(Op::Gather)) continue;
      rewriter_.insert_before(*node);
      rewriter_.replace(scalar, rewriter_.emit_with(Op::Squeeze, vectors[scalar], {{"axes", {0}}}).output());
    }
  }

 private:
  bool is_scalar_step(const Node& node) const {
    using enum Op;
    constexpr std::array kArithmetic{Abs, Add, Cast, Ceil, Div, Floor, Max, Min, Mod, Mul, Neg, Sub};
    if (!std::ranges::contains(kArithmetic, node.op()) && !(node.is(Gather) && is_scalar_constant(node.input(1))))
      return false;
    return &node.graph() == &graph_ && !is_protected(node) && node.inputs().size() <= 2 &&
           node.output()->uses().size() <= kMaxUses && rewriter_.fact(node.output()).rank() == 0;
  }

  void consider(Node* node) {
    if (node && !std::ranges::contains(nodes_, node) && is_scalar_step(*node)) nodes_.push_back(node);
  }

  bool reads_as_vector(const Use& use) const { return std::ranges::contains(nodes_, use.node); }

  bool is_unsqueeze(const Use& use) const {
    return use.slot == 0 && is_reshaping(use.node) && !use.node->output()->is_graph_output() &&
           rewriter_.fact(use.node->output()).rank() == 1;
  }

  const Graph& graph_;
  Rewriter& rewriter_;
  std::vector<Node*> nodes_;
};

}  // namespace

bool compute_on_vectors(Node& unsqueeze, Rewriter& rewriter) {
  Node* last = unsqueeze.input(0)->producer();
  if (!last || rewriter.fact(unsqueeze.input(0)).rank() != 0) return false;
  ScalarArithmetic arithmetic(*last, rewriter);
  if (arithmetic.added_nodes() >= 0) return false;
  arithmetic.rewrite();
  return true;
}

}  // namespace onnxmill::passes
