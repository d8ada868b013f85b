// Before:  a = Unsqueeze(x, [0])   b = Flatten(a)   y = Reshape(b, [4, 6])
// After:   y = Reshape(x, [4, 6])
//
// Declines unless one node is proven to give the same shape for every size of the dynamic axes: a 0 in a target copies
// a dimension from a node that would go, and -1 fails beside an empty axis.

#include <algorithm>
#include <limits>
#include <ranges>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "passes/simplify/elementwise_region.h"
#include "passes/simplify/reshaping.h"
#include "passes/simplify/scalar_arithmetic.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

constexpr size_t kMaxRun = 8;

Value* merge_run(Node& last, Rewriter& rewriter) {
  std::vector<Value*> sources;
  for (const Node* node = last.input(0)->producer(); is_reshaping(node) && sources.size() < kMaxRun;) {
    sources.push_back(node->input(0));
    node = node->input(0)->producer();
  }
  for (Value* source : std::views::reverse(sources)) {
    if (const auto plan = plan_shortcut(rewriter.fact(source), last, rewriter)) return plan->emit(source, rewriter);
  }
  if (sources.empty()) return nullptr;
  return rewriter.decline("no single node is proven to give the shape for every size");
}

/// Sorted; nothing if they are omitted or count from the end.
std::optional<Ints> leading_axes(const Node& node) {
  auto axes = ints_operand(node, "axes");
  if (!axes || axes->empty()) return std::nullopt;
  std::ranges::sort(*axes);
  return axes->front() >= 0 && axes->back() < std::numeric_limits<int32_t>::max() ? axes : std::nullopt;
}

/// Pairs of Squeeze and Unsqueeze need no shapes, only their axes.
Value* merge_axes(Node& second, Rewriter& rewriter) {
  const Node* first = second.input(0)->producer();
  if (!is_reshaping(first) || !(first->is(Op::Squeeze) || first->is(Op::Unsqueeze))) return nullptr;
  if (first->op() != second.op()) {
    const auto axes = ints_operand(*first, "axes");
    if (!axes || axes->empty() || axes != ints_operand(second, "axes"))
      return rewriter.decline("the axes differ, or are not constant");
    return first->input(0);
  }
  // The axes of the node at the wide end already count positions in the widest tensor.
  const auto wide = leading_axes(second.is(Op::Unsqueeze) ? second : *first);
  const auto narrow = leading_axes(second.is(Op::Unsqueeze) ? *first : second);
  if (!wide || !narrow) return rewriter.decline("an axis is omitted, or counts from the end");
  Ints axes = *wide;
  for (int64_t axis : *narrow) {
    for (const int64_t skipped : *wide) axis += skipped <= axis ? 1 : 0;
    axes.push_back(axis);
  }
  std::ranges::sort(axes);
  return rewriter.emit_with(second.op(), first->input(0), {{"axes", axes}}).output();
}

/// Whether an operand meets the same elements in either shape, as it spans only trailing axes that both share.
bool broadcasts_alike(const Fact& operand, const Dims& a, const Dims& b) {
  if (!operand.shape || operand.shape->size() > std::min(a.size(), b.size())) return false;
  const auto spanned = operand.shape->end() - std::ranges::find_if(*operand.shape, [](Dim dim) { return dim != 1; });
  return std::equal(a.end() - spanned, a.end(), b.end() - spanned);
}

/// Lets elementwise nodes between reshapes work on the first shape.
Value* merge_across_elementwise(Node& reshape, Rewriter& rewriter) {
  Node* last = sole_producer(reshape.input(0));
  if (!last) return nullptr;
  const Fact& middle = rewriter.fact(reshape.input(0));
  const auto is_source = [&](const Value& value) {
    return is_reshaping(value.producer()) && !reads_dequantized(*value.producer()) &&
           same_shape(rewriter.fact(&value), middle);
  };
  const ElementwiseRegion region(*last, rewriter.target(), is_source);
  if (region.empty()) return nullptr;
  if (feeds_quantize(reshape)) return rewriter.decline(kQuantizedGroup);
  const Value* source = *std::ranges::find_if(region.inputs(), [&](const Value* input) { return is_source(*input); });
  const Fact& first = rewriter.fact(source->producer()->input(0));
  if (!first.shape) return rewriter.decline("the rank is unknown");

  std::vector<Value*> operands;
  int saved_nodes = 1;
  for (Value* input : region.inputs()) {
    if (is_source(*input) && same_shape(rewriter.fact(input->producer()->input(0)), first)) {
      operands.push_back(input->producer()->input(0));
      saved_nodes += region.is_only_reader_of(*input) ? 1 : 0;
    } else if (broadcasts_alike(rewriter.fact(input), *first.shape, *middle.shape)) {
      operands.push_back(input);
    } else {
      return rewriter.decline("another operand would meet other elements");
    }
  }
  const auto plan = plan_shortcut(first, reshape, rewriter);
  if (!plan || plan->node_count() >= saved_nodes) return rewriter.decline("no node would be saved");
  return plan->emit(region.emit(operands, rewriter), rewriter);
}

}  // namespace

PassRecord merge_reshapes() {
  return {
      .summary = "Replaces a chain of Reshape, Squeeze, Unsqueeze and Flatten by one node, or by none.",
      .details =
          "Elementwise operators may stand in between. The nodes stay unless one node is proven to give the right "
          "shape for every size of the dynamic axes, zero included. Arithmetic on scalars that come out of a vector "
          "and are then unsqueezed is done on vectors of length 1 instead.",
      .example = R"(g (float[N,8,1,1] x) => (float[N,2,4] y) <int64[3] target = {0, 2, 4}> {
        flat = Flatten(x)
        y = Reshape(flat, target)
      })",
      .create = from_patterns({
          {"reshape_run", operators_with(Trait::Reshapes), merge_run},
          {"squeeze_axes", {Op::Squeeze, Op::Unsqueeze}, merge_axes},
          {"reshape_across_elementwise", operators_with(Trait::Reshapes), merge_across_elementwise},
          {"unsqueezed_scalars", {Op::Unsqueeze, Op::Reshape}, compute_on_vectors, 8},
      }),
  };
}

}  // namespace onnxmill::passes
