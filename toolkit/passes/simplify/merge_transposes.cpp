// Before:  a = Transpose<perm = [0, 2, 1]>(x)   b = Relu(a)   y = Transpose<perm = [0, 2, 1]>(b)
// After:   y = Relu(x)
//
// Declines unless nodes are saved. Nothing moves through a quantized group, no Transpose is traded for a larger one,
// and a large constant is transposed only if the original goes.

#include <algorithm>
#include <numeric>
#include <ranges>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "passes/pass.h"
#include "passes/simplify/elementwise_region.h"
#include "passes/simplify/layout.h"
#include "passes/simplify/reshaping.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

constexpr size_t kMaxRun = 8;

/// Nothing for null, and unless it is a valid permutation.
std::optional<Ints> perm_of(const Node* transpose, Rewriter& rewriter) {
  if (!transpose) return std::nullopt;
  const auto rank = rewriter.fact(transpose->input(0)).rank();
  auto perm = schema::attribute<Ints>(*transpose, "perm");
  if (!perm && rank) std::ranges::iota(std::views::reverse(perm.emplace(*rank)), 0);
  if (!perm || perm->empty() || (rank && rank != std::ssize(*perm))) return std::nullopt;
  return normalize_axes(*perm, std::ssize(*perm)) == perm ? perm : std::nullopt;
}

bool is_identity(const Ints& perm) { return std::ranges::is_sorted(perm); }

Ints compose(const Ints& first, const Ints& second) {
  Ints perm;
  for (const int64_t axis : second) perm.push_back(first[axis]);
  return perm;
}

Ints inverse(const Ints& perm) {
  Ints result(perm.size());
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) result[perm[axis]] = axis;
  return result;
}

Value* emit_transpose(Value* input, const Ints& perm, Rewriter& rewriter) {
  return is_identity(perm) ? input : rewriter.emit(Op::Transpose, {input}, {{"perm", perm}});
}

bool merge_pair(Node& second, Rewriter& rewriter) {
  const Node* first = producer(second.input(0), Op::Transpose);
  const auto inner = perm_of(first, rewriter);
  const auto outer = inner ? perm_of(&second, rewriter) : std::nullopt;
  if (!outer || outer->size() != inner->size()) return false;
  rewriter.replace(second.output(), emit_transpose(first->input(0), compose(*inner, *outer), rewriter));
  return true;
}

/// How to get an operand with its axes permuted: by a constant, or by a Transpose of `input`.
struct Permuted {
  Value* input = nullptr;
  Ints perm;
  std::optional<Tensor> constant;
  int added_nodes = 0;

  Value* emit(Rewriter& rewriter) const {
    return constant ? rewriter.constant(*constant, input->name) : emit_transpose(input, perm, rewriter);
  }
};

std::optional<Permuted> permute_constant(Value* operand, const Ints& perm, bool is_last_use) {
  const Tensor tensor = *constant_of(operand);
  if (tensor.byte_size() > Tensor::kSmallBytes && !is_last_use) return std::nullopt;
  Ints dims(perm.size() - tensor.dims().size(), 1);
  dims.append_range(tensor.dims());
  auto permuted = eval::apply(Op::Transpose, {tensor.reshaped(std::move(dims))}, {{"perm", perm}});
  if (!permuted) return std::nullopt;
  return Permuted{.input = operand, .constant = std::move(permuted)};
}

std::optional<Permuted> permute(Value* operand, const Ints& perm, bool is_last_use, Rewriter& rewriter) {
  const Node* transpose = producer(operand, Op::Transpose);
  if (const auto first = perm_of(transpose, rewriter); first && first->size() == perm.size()) {
    const Ints both = compose(*first, perm);
    return Permuted{
        .input = transpose->input(0), .perm = both, .added_nodes = (is_identity(both) ? 0 : 1) - (is_last_use ? 1 : 0)};
  }
  const std::optional<Dims>& shape = rewriter.fact(operand).shape;
  if (!shape || shape->size() > perm.size()) return std::nullopt;
  if (std::ranges::count(*shape, Dim(1)) == std::ssize(*shape)) return Permuted{.input = operand};
  if (is_constant(operand)) return permute_constant(operand, perm, is_last_use);
  if (shape->size() < perm.size()) return std::nullopt;
  return Permuted{.input = operand, .perm = perm, .added_nodes = 1};
}

bool is_movable_transpose(const Value& value) {
  const Node* transpose = producer(&value, Op::Transpose);
  return transpose && !reads_dequantized(*transpose);
}

/// Emits the region with the axes of all its values permuted, if that adds fewer nodes than `allowance`.
Value* emit_permuted(const ElementwiseRegion& region, const Ints& perm, int allowance, Rewriter& rewriter) {
  std::vector<Permuted> operands;
  for (Value* input : region.inputs()) {
    auto operand = permute(input, perm, region.is_only_reader_of(*input), rewriter);
    if (!operand) return nullptr;
    allowance -= operand->added_nodes;
    operands.push_back(std::move(*operand));
  }
  if (allowance <= 0) return nullptr;
  std::vector<Value*> replacements;
  for (const Permuted& operand : operands) replacements.push_back(operand.emit(rewriter));
  return region.emit(replacements, rewriter);
}

/// Moves a Transpose up through elementwise nodes, to meet others there.
bool hoist_over_elementwise(Node& transpose, Rewriter& rewriter) {
  Node* last = transpose.input(0)->producer();
  if (!last || !transpose.input(0)->only_user() || &last->graph() != &transpose.graph()) return false;
  const ElementwiseRegion region(*last, is_movable_transpose);
  const auto perm = region.empty() || feeds_quantize(transpose) ? std::nullopt : perm_of(&transpose, rewriter);
  if (!perm || is_identity(*perm)) return false;
  Value* result = emit_permuted(region, *perm, 1, rewriter);
  if (result) rewriter.replace(transpose.output(), result);
  return result != nullptr;
}

/// Where transposed operands meet, transposes the result instead.
bool sink_below_elementwise(Node& last, Rewriter& rewriter) {
  if (last.inputs().size() < 2 || std::ranges::any_of(last.inputs(), is_constant)) return false;
  const ElementwiseRegion region(last, is_movable_transpose);
  for (const Value* input : region.inputs()) {
    const auto perm = perm_of(producer(input, Op::Transpose), rewriter);
    if (!perm || is_identity(*perm) || !same_shape(rewriter.fact(input), rewriter.fact(last.output()))) continue;
    if (Value* result = emit_permuted(region, inverse(*perm), -1, rewriter)) {
      rewriter.replace(last.output(), emit_transpose(result, *perm, rewriter));
      return true;
    }
  }
  return false;
}

bool sink_below_concat(Node& concat, Rewriter& rewriter) {
  const auto perm = perm_of(sole_producer(concat.input(0), Op::Transpose), rewriter);
  const auto axis = perm ? normalize_axis(schema::int_attribute(concat, "axis"), std::ssize(*perm)) : std::nullopt;
  if (!axis || concat.inputs().size() < 2 || feeds_quantize(concat)) return false;
  std::vector<Value*> inputs;
  for (const Value* input : concat.inputs()) {
    const Node* transpose = sole_producer(input, Op::Transpose);
    if (perm_of(transpose, rewriter) != perm || reads_dequantized(*transpose)) return false;
    inputs.push_back(transpose->input(0));
  }
  Value* joined = rewriter.emit(Op::Concat, inputs, {{"axis", (*perm)[*axis]}});
  rewriter.replace(concat.output(), emit_transpose(joined, *perm, rewriter));
  return true;
}

/// The reshapes and transposes that end in `last` and go with it, in order.
std::vector<Node*> run_ending_in(Node& last) {
  std::vector<Node*> run{&last};
  while (run.size() < kMaxRun) {
    const Value* input = run.back()->input(0);
    Node* previous = input->producer() ? sole_producer(input, input->producer()->op()) : nullptr;
    if (!previous || !(previous->is(Op::Transpose) || is_reshaping(previous))) break;
    run.push_back(previous);
  }
  std::ranges::reverse(run);
  return run;
}

std::optional<Layout> follow(std::span<Node* const> run, const Dims& source, Rewriter& rewriter) {
  Layout layout(source);
  for (const Node* node : run) {
    if (node->is(Op::Transpose)) {
      const auto perm = perm_of(node, rewriter);
      if (!perm || perm->size() != layout.rank()) return std::nullopt;
      layout.transpose(*perm);
    } else if (const auto& shape = rewriter.fact(node->output()).shape; !shape || !layout.reshape(*shape)) {
      return std::nullopt;
    }
  }
  return layout;
}

/// Gives null unless fewer nodes do the work of the run.
Value* emit_shorter(std::span<Node* const> run, Rewriter& rewriter) {
  Value* input = run.front()->input(0);
  const std::optional<Dims> source = rewriter.fact(input).shape;
  const std::optional<Dims> result = rewriter.fact(run.back()->output()).shape;
  const auto layout = source && result ? follow(run, *source, rewriter) : std::nullopt;
  if (!layout) return nullptr;
  if (const auto plan = layout->keeps_order() ? plan_reshape(*source, *result, run, rewriter) : std::nullopt) {
    return plan->emit(input, rewriter);
  }
  for (const Layout::Route& route : layout->routes()) {
    const auto first = plan_reshape(*source, route.before, run, rewriter);
    const auto last = plan_reshape(route.after, *result, run, rewriter);
    if (!first || !last || first->node_count() + 1 + last->node_count() >= std::ssize(run)) continue;
    return last->emit(emit_transpose(first->emit(input, rewriter), route.perm, rewriter), rewriter);
  }
  return nullptr;
}

bool shorten_run(Node& last, Rewriter& rewriter) {
  const std::vector<Node*> whole = run_ending_in(last);
  const auto transposes = [](const Node* node) { return node->is(Op::Transpose); };
  for (std::span run(whole); run.size() > 1 && std::ranges::any_of(run, transposes); run = run.subspan(1)) {
    if (Value* result = emit_shorter(run, rewriter)) {
      rewriter.replace(last.output(), result);
      return true;
    }
  }
  return false;
}

}  // namespace

PassRecord merge_transposes() {
  std::vector<Op> rearranging = reshaping_operators();
  rearranging.push_back(Op::Transpose);
  return {
      .name = "merge_transposes",
      .summary = "Merges or cancels Transposes that follow each other, also across reshapes and elementwise operators.",
      .details =
          "A run of Transpose, Reshape, Squeeze, Unsqueeze and Flatten becomes at most one Transpose between two "
          "reshapes, and no Transpose at all if only axes of size 1 move. Transposes pass through elementwise "
          "operators and Concat where that leaves fewer of them; constant operands are transposed to match.",
      .example = R"(g (float[N,3,4] x) => (float[N,3,4] y) {
        swapped = Transpose<perm = [0, 2, 1]>(x)
        rectified = Relu(swapped)
        y = Transpose<perm = [0, 2, 1]>(rectified)
      })",
      .create = from_patterns({
          {"transpose_pair", {Op::Transpose}, merge_pair},
          {"transpose_reshape_run", rearranging, shorten_run},
          {"transpose_over_elementwise", {Op::Transpose}, hoist_over_elementwise},
          {"transpose_below_elementwise", elementwise_operators(), sink_below_elementwise, 8},
          {"transpose_below_concat", {Op::Concat}, sink_below_concat},
      }),
  };
}

}  // namespace onnxmill::passes
