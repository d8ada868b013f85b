// Before:  a = Transpose<perm = [0, 2, 1]>(x)   b = Relu(a)   y = Transpose<perm = [0, 2, 1]>(b)
// After:   y = Relu(x)
//
// Declines unless nodes are saved. Nothing moves through a quantized group, no Transpose is traded for a larger one,
// and a large constant is transposed only if the original goes.

#include <algorithm>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "passes/pass.h"
#include "passes/simplify/axis_operators.h"
#include "passes/simplify/elementwise_region.h"
#include "passes/simplify/permutation.h"
#include "passes/simplify/reductions.h"
#include "passes/simplify/transpose_runs.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

Value* merge_two_transposes(Node& second, Rewriter& rewriter) {
  const Node* first = producer(second.input(0), Op::Transpose);
  if (!first) return nullptr;
  const auto inner = perm_of(first, rewriter);
  const auto outer = inner ? perm_of(&second, rewriter) : std::nullopt;
  if (!outer || outer->size() != inner->size()) return rewriter.decline("the rank is unknown");
  return emit_transpose(first->input(0), compose(*inner, *outer), rewriter);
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

ElementwiseRegion region_behind_transposes(Node& last, Rewriter& rewriter) {
  const auto rank = rewriter.fact(last.output()).rank();
  return {last, rewriter.target(), is_movable_transpose, [&](const Node& node) {
            return has_movable_axes(node, rewriter) && rewriter.fact(node.output()).rank() == rank;
          }};
}

/// Emits the region with the axes of all its values permuted, if that adds fewer nodes than `allowance`.
Value* emit_permuted(const ElementwiseRegion& region, const Ints& perm, int allowance, Rewriter& rewriter) {
  std::vector<Permuted> operands;
  for (Value* input : region.inputs()) {
    auto operand = permute(input, perm, region.is_only_reader_of(*input), rewriter);
    if (!operand) return rewriter.decline("another operand cannot be transposed to match");
    allowance -= operand->added_nodes;
    operands.push_back(std::move(*operand));
  }
  if (allowance <= 0) return rewriter.decline("no Transpose would be saved");
  std::vector<Value*> replacements;
  replacements.reserve(operands.size());
  for (const Permuted& operand : operands) replacements.push_back(operand.emit(rewriter));
  return region.emit(replacements, rewriter, [&](const Node& node, const std::vector<Value*>& data) {
    return emit_for_transposed(node, data, perm, rewriter);
  });
}

/// Moves a Transpose up through elementwise nodes and those with movable axes, to meet others there.
Value* hoist_over_elementwise(Node& transpose, Rewriter& rewriter) {
  Node* last = sole_producer(transpose.input(0));
  if (!last) return nullptr;
  if (feeds_quantize(transpose) || in_quantized_group(*last)) return rewriter.decline(kQuantizedGroup);
  const ElementwiseRegion region = region_behind_transposes(*last, rewriter);
  const auto perm = region.empty() ? std::nullopt : perm_of(&transpose, rewriter);
  if (!perm || is_identity(*perm)) return nullptr;
  if (rewriter.fact(last->output()).rank().value_or(std::ssize(*perm)) != std::ssize(*perm)) return nullptr;
  return emit_permuted(region, *perm, 1, rewriter);
}

/// Where transposed operands meet, transposes the result instead.
Value* sink_below_elementwise(Node& last, Rewriter& rewriter) {
  if (last.inputs().size() < 2 || std::ranges::any_of(last.inputs(), is_constant)) return nullptr;
  const ElementwiseRegion region(last, rewriter.target(), is_movable_transpose);
  for (const Value* input : region.inputs()) {
    const auto perm = perm_of(producer(input, Op::Transpose), rewriter);
    if (!perm || is_identity(*perm)) continue;
    if (!same_shape(rewriter.fact(input), rewriter.fact(last.output()))) {
      rewriter.decline("the result may be larger than the transposed operand");
      continue;
    }
    if (Value* result = emit_permuted(region, inverse(*perm), -1, rewriter)) {
      return emit_transpose(result, *perm, rewriter);
    }
  }
  return nullptr;
}

Value* sink_below_concat(Node& concat, Rewriter& rewriter) {
  const auto perm = perm_of(sole_producer(concat.input(0), Op::Transpose), rewriter);
  const auto axis = perm ? normalize_axis(schema::int_attribute(concat, "axis"), std::ssize(*perm)) : std::nullopt;
  if (!axis || concat.inputs().size() < 2) return nullptr;
  std::vector<Value*> inputs;
  for (const Value* input : concat.inputs()) {
    const Node* transpose = sole_producer(input, Op::Transpose);
    if (perm_of(transpose, rewriter) != perm)
      return rewriter.decline("the inputs are not all transposed alike, for this Concat alone");
    if (reads_dequantized(*transpose) || feeds_quantize(concat)) return rewriter.decline(kQuantizedGroup);
    inputs.push_back(transpose->input(0));
  }
  Value* joined = rewriter.emit(Op::Concat, inputs, {{"axis", (*perm)[*axis]}});
  return emit_transpose(joined, *perm, rewriter);
}

/// Reduces what the Transposes read. If the axes that remain are out of order, the smaller result is transposed.
Value* sink_into_reduction(Node& reduction, Rewriter& rewriter) {
  Value* input = reduction.input(0);
  Node* last = sole_producer(input);
  if (!last || in_quantized_group(reduction)) return nullptr;
  const ElementwiseRegion region = region_behind_transposes(*last, rewriter);
  const auto source =
      std::ranges::find_if(region.inputs(), [](const Value* value) { return is_movable_transpose(*value); });
  const Value* transposed = region.empty() ? input : *source;
  const auto perm = is_movable_transpose(*transposed) ? perm_of(transposed->producer(), rewriter) : std::nullopt;
  if (!perm || is_identity(*perm) || rewriter.fact(input).rank() != std::ssize(*perm)) return nullptr;
  const auto listed = listed_axes(reduction, rewriter);
  if (!listed) return rewriter.decline("the reduction's axes are not constant");
  if (rewriter.last_bit_matters(reduction.output())) return rewriter.decline("the order of the sum could matter");

  Value* data = region.empty() ? last->input(0) : emit_permuted(region, inverse(*perm), 0, rewriter);
  if (!data) return nullptr;
  const Ints axes = compose(*perm, *listed);
  Ints rest = *perm;
  if (!keeps_reduced_axes(reduction)) {
    std::erase_if(rest, [&](int64_t axis) { return std::ranges::contains(axes, axis); });
    for (int64_t& axis : rest) axis -= std::ranges::count_if(axes, [&](int64_t gone) { return gone < axis; });
  }
  return emit_transpose(emit_reduction(reduction, data, axes, rewriter), rest, rewriter);
}

}  // namespace

PassRecord merge_transposes() {
  const std::vector<Op> rearranging = operators_with(Trait::Rearranges);
  return {
      .summary = "Merges or cancels Transposes that follow each other, also across reshapes and elementwise operators.",
      .details =
          "A chain of Transpose, Reshape, Squeeze, Unsqueeze and Flatten becomes at most one Transpose between two "
          "reshapes, and no Transpose at all if only axes of size 1 move. Transposes pass through linear layers, and "
          "through any mix of elementwise operators, Concat, Pad, Slice, Softmax and reductions, where that leaves "
          "fewer or smaller ones. Constant operands are transposed to match, and the operators get other axes.",
      .example = R"(g (float[N,3,4] x) => (float[N,3,4] y) {
        swapped = Transpose<perm = [0, 2, 1]>(x)
        rectified = Relu(swapped)
        y = Transpose<perm = [0, 2, 1]>(rectified)
      })",
      .create = from_patterns({
          {"transpose_pair", {Op::Transpose}, merge_two_transposes},
          {"transpose_reshape_run", rearranging, shorten_run},
          {"transpose_over_linear", {Op::Transpose}, hoist_over_linear},
          {"transpose_below_linear", rearranging, sink_below_linear},
          {"transpose_into_reduction", operators_with(kReduction), sink_into_reduction},
          {"transpose_over_elementwise", {Op::Transpose}, hoist_over_elementwise},
          {"transpose_below_elementwise", operators_with(Trait::Elementwise), sink_below_elementwise, 8},
          {"transpose_below_concat", {Op::Concat}, sink_below_concat},
      }),
  };
}

}  // namespace onnxmill::passes
