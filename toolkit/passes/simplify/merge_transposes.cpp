// Before:  a = Transpose<perm = [0, 2, 1]>(x)   b = Relu(a)   y = Transpose<perm = [0, 2, 1]>(b)
// After:   y = Relu(x)
//
// Declines unless nodes are saved. Nothing moves through a quantized group, no Transpose is traded for a larger one,
// and a large constant is transposed only if the original goes.

#include <algorithm>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "passes/pass.h"
#include "passes/simplify/elementwise_region.h"
#include "passes/simplify/permutation.h"
#include "passes/simplify/reductions.h"
#include "passes/simplify/reshaping.h"
#include "passes/simplify/slicing.h"
#include "passes/simplify/transpose_runs.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

bool merge_two_transposes(Node& second, Rewriter& rewriter) {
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
  replacements.reserve(operands.size());
  for (const Permuted& operand : operands) replacements.push_back(operand.emit(rewriter));
  return region.emit(replacements, rewriter);
}

/// Moves a Transpose up through elementwise nodes, to meet others there.
bool hoist_over_elementwise(Node& transpose, Rewriter& rewriter) {
  Node* last = sole_producer(transpose.input(0));
  if (!last) return false;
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

Value* emit_pad_before(const Node& pad, const Ints& perm, Value* input, Rewriter& rewriter) {
  const auto pads = pad.input(3) ? std::nullopt : ints_operand(pad, "pads");
  if (!pads || pads->size() != 2 * perm.size()) return nullptr;
  Ints moved(pads->size());
  for (size_t i = 0; i < moved.size(); ++i)
    moved[(i < perm.size() ? 0 : perm.size()) + perm[i % perm.size()]] = (*pads)[i];
  Node& result = rewriter.emit_with(Op::Pad, input, {{"pads", moved}}, attributes_except(pad, "pads"));
  if (pad.input(2)) rewriter.set_input(result, 2, pad.input(2));
  return result.output();
}

Value* emit_slice_before(const Node& slice, const Ints& perm, Value* input, Rewriter& rewriter) {
  auto ranges = rewriter.fact(slice.input(0)).rank() ? slice_ranges(slice, rewriter) : std::nullopt;
  if (!ranges) return nullptr;
  for (SliceRange& range : *ranges) range.axis = perm[range.axis];
  return emit_slice(input, *ranges, rewriter);
}

/// The reduced axes as they were before the Transpose; nothing if it reduces all of them or none.
std::optional<Ints> axes_before(const Node& reduction, const Ints& perm) {
  auto axes = reduced_axes(reduction);
  if (axes) axes = normalize_axes(*axes, std::ssize(perm));
  return axes && !axes->empty() ? std::optional(compose(perm, *axes)) : std::nullopt;
}

/// Applies `node`, which reads a Transpose by `perm` of `input`, to `input` itself. Null if it cannot.
Value* emit_before_transpose(const Node& node, const Ints& perm, Value* input, Rewriter& rewriter) {
  constexpr int kSingleAxisSoftmaxOpset = 13;
  if (node.is(Op::Pad)) return emit_pad_before(node, perm, input, rewriter);
  if (node.is(Op::Slice)) return emit_slice_before(node, perm, input, rewriter);
  if (is_reduction(node) && keeps_reduced_axes(node)) {
    const auto axes = axes_before(node, perm);
    return axes ? emit_reduction(node, input, *axes, rewriter) : nullptr;
  }
  if ((node.is(Op::Softmax) || node.is(Op::LogSoftmax)) && node.opset() >= kSingleAxisSoftmaxOpset) {
    const auto axis = normalize_axis(schema::int_attribute(node, "axis"), std::ssize(perm));
    return axis ? rewriter.emit(node.op(), {input}, {{"axis", perm[*axis]}}) : nullptr;
  }
  return nullptr;
}

/// Renames the axes of an operator that stands between a Transpose and its inverse.
bool cancel_around_axis_operator(Node& second, Rewriter& rewriter) {
  const Node* middle = sole_producer(second.input(0));
  const Node* first = middle ? sole_producer(middle->input(0), Op::Transpose) : nullptr;
  const auto perm = perm_of(first, rewriter);
  if (!perm || perm_of(&second, rewriter) != inverse(*perm) || reads_dequantized(*first)) return false;
  Value* result = emit_before_transpose(*middle, *perm, first->input(0), rewriter);
  if (result) rewriter.replace(second.output(), result);
  return result != nullptr;
}

/// The order of the axes that a reduction drops does not matter.
bool reduce_untransposed(Node& reduction, Rewriter& rewriter) {
  const Node* transpose = sole_producer(reduction.input(0), Op::Transpose);
  auto perm = keeps_reduced_axes(reduction) ? std::nullopt : perm_of(transpose, rewriter);
  const auto axes = perm ? axes_before(reduction, *perm) : std::nullopt;
  if (!axes) return false;
  std::erase_if(*perm, [&](int64_t axis) { return std::ranges::contains(*axes, axis); });
  if (!std::ranges::is_sorted(*perm)) return false;
  rewriter.replace(reduction.output(), emit_reduction(reduction, transpose->input(0), *axes, rewriter));
  return true;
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
          "operators, Concat and linear layers where that leaves fewer of them; constant operands are transposed to "
          "match. A Pad, Slice, Softmax or reduction between a Transpose and its inverse gets other axes instead.",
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
          {"transpose_around_axes", {Op::Transpose}, cancel_around_axis_operator},
          {"transpose_into_reduction", reduction_operators(), reduce_untransposed},
          {"transpose_over_elementwise", {Op::Transpose}, hoist_over_elementwise},
          {"transpose_below_elementwise", elementwise_operators(), sink_below_elementwise, 8},
          {"transpose_below_concat", {Op::Concat}, sink_below_concat},
      }),
  };
}

}  // namespace onnxmill::passes
