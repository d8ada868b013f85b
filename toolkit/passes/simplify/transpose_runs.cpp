#include "passes/simplify/transpose_runs.h"

#include <algorithm>

#include "passes/simplify/permutation.h"
#include "passes/simplify/reshaping.h"
#include "rewrite/element_order.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

constexpr size_t kMaxTransposeRun = 8;

using Run = std::vector<Node*>;

/// The reshapes and transposes that produce `value` and serve nothing else, in order.
Run run_producing(const Value* value) {
  Run run;
  for (Node* node = sole_producer(value); node && run.size() < kMaxTransposeRun; node = sole_producer(node->input(0))) {
    if (!node->is(Op::Transpose) && !is_reshaping(node)) break;
    run.push_back(node);
  }
  std::ranges::reverse(run);
  return run;
}

Run run_ending_in(Node& last) {
  Run run = run_producing(last.input(0));
  run.push_back(&last);
  return run;
}

/// At most one Transpose between two reshapes.
struct Rearrangement {
  ReshapePlan first;
  Ints perm;
  ReshapePlan last;

  int node_count() const { return first.node_count() + (is_identity(perm) ? 0 : 1) + last.node_count(); }
  Value* emit(Value* input, Rewriter& rewriter) const {
    return last.emit(emit_transpose(first.emit(input, rewriter), perm, rewriter), rewriter);
  }
};

/// Gives the shape that the run leaves; nothing if a step cannot be followed.
std::optional<Dims> follow(std::span<Node* const> run, Dims shape, ElementOrder& order, Rewriter& rewriter) {
  for (const Node* node : run) {
    if (node->is(Op::Transpose)) {
      const auto perm = perm_of(node, rewriter);
      if (!perm || perm->size() != shape.size()) return std::nullopt;
      order.transpose(*perm);
      const Dims before = shape;
      std::ranges::transform(*perm, shape.begin(), [&](int64_t axis) { return before[axis]; });
    } else {
      const std::optional<Dims>& result = rewriter.fact(node->output()).shape;
      if (!result || !order.reshape(*result)) return std::nullopt;
      shape = *result;
    }
  }
  return shape;
}

/// Does what the run does to a tensor of shape `source`, in fewer nodes.
std::optional<Rearrangement> plan_shorter(std::span<Node* const> run, const std::optional<Dims>& source,
                                          Rewriter& rewriter) {
  if (!source) return rewriter.decline("the rank is unknown");
  ElementOrder order(*source);
  const auto result = follow(run, *source, order, rewriter);
  if (!result) return rewriter.decline("a reshape cuts across the transposed axes");
  if (auto plan = order.keeps_order() ? plan_reshape(*source, *result, run, rewriter) : std::nullopt) {
    return Rearrangement{.first = std::move(*plan)};
  }
  std::optional<Rearrangement> best;
  for (const ElementOrder::Route& route : order.routes()) {
    const auto first = plan_reshape(*source, route.before, run, rewriter);
    const auto last = plan_reshape(route.after, *result, run, rewriter);
    if (!first || !last) continue;
    Rearrangement plan{*first, route.perm, *last};
    if (plan.node_count() < (best ? best->node_count() : std::ssize(run))) best = std::move(plan);
  }
  if (!best) return rewriter.decline("no shorter run does the same");
  return best;
}

/// `MatMul(input, matrix)`, with or without a vector added.
struct Linear {
  Value* input;
  Value* matrix;
  Value* bias = nullptr;

  Value* emit(Value* rows, Rewriter& rewriter) const {
    Value* product = rewriter.emit(Op::MatMul, {rows, matrix});
    return bias ? rewriter.emit(Op::Add, {product, bias}) : product;
  }
};

std::optional<Linear> linear_producing(const Value* value, Rewriter& rewriter) {
  Value* bias = nullptr;
  if (const Node* sum = sole_producer(value, Op::Add)) {
    const auto operands = either_input(*sum, [&](const Value* term) { return rewriter.fact(term).rank() == 1; });
    if (!operands || in_quantized_group(*sum)) return std::nullopt;
    bias = operands->matched;
    value = operands->other;
  }
  const Node* product = sole_producer(value, Op::MatMul);
  if (!product || rewriter.fact(product->input(1)).rank() != 2 || in_quantized_group(*product)) return std::nullopt;
  return Linear{.input = product->input(0), .matrix = product->input(1), .bias = bias};
}

bool keeps_last_axis(const Node* transpose, Rewriter& rewriter) {
  const auto perm = perm_of(transpose, rewriter);
  return perm && perm->back() == std::ssize(*perm) - 1;
}

}  // namespace

Value* shorten_run(Node& last, Rewriter& rewriter) {
  const Run whole = run_ending_in(last);
  const auto transposes = [](const Node* node) { return node->is(Op::Transpose); };
  for (std::span run(whole); run.size() > 1 && std::ranges::any_of(run, transposes); run = run.subspan(1)) {
    Value* input = run.front()->input(0);
    if (const auto plan = plan_shorter(run, rewriter.fact(input).shape, rewriter)) {
      return plan->emit(input, rewriter);
    }
  }
  return nullptr;
}

Value* hoist_over_linear(Node& transpose, Rewriter& rewriter) {
  const auto linear = linear_producing(transpose.input(0), rewriter);
  Run run = linear && keeps_last_axis(&transpose, rewriter) ? run_producing(linear->input) : Run();
  if (run.empty()) return nullptr;
  Value* input = run.front()->input(0);
  run.push_back(&transpose);
  const auto plan = plan_shorter(run, rewriter.fact(input).shape, rewriter);
  return plan ? linear->emit(plan->emit(input, rewriter), rewriter) : nullptr;
}

Value* sink_below_linear(Node& last, Rewriter& rewriter) {
  Run run = run_ending_in(last);
  const Value* result = run.front()->input(0);
  const auto linear = linear_producing(result, rewriter);
  Node* transpose = linear ? sole_producer(linear->input, Op::Transpose) : nullptr;
  if (!keeps_last_axis(transpose, rewriter)) return nullptr;
  std::optional<Dims> source = rewriter.fact(transpose->input(0)).shape;
  const auto width = rewriter.fact(result).dim(-1);
  if (!source || !width) return nullptr;
  source->back() = *width;
  run.insert(run.begin(), transpose);
  const auto plan = plan_shorter(run, source, rewriter);
  return plan ? plan->emit(linear->emit(transpose->input(0), rewriter), rewriter) : nullptr;
}

}  // namespace onnxmill::passes
