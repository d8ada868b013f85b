// Before:  t = ReduceMean<keepdims = 0>(x, [1])   y = Unsqueeze(t, [1])
// After:   y = ReduceMean<keepdims = 1>(x, [1])
//
// Likewise a Squeeze after `keepdims = 1`. Declines if the reduction has other readers or its axes are not constant.

#include <algorithm>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "passes/simplify/reductions.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

std::optional<Dims> reduced_shape(const Node& reduction, bool keep_dims, Rewriter& rewriter) {
  const auto axes = listed_axes(reduction, rewriter);
  if (!axes) return std::nullopt;
  const Fact& input = rewriter.fact(reduction.input(0));
  Dims shape;
  for (int64_t axis = 0; axis < *input.rank(); ++axis) {
    const bool is_reduced = std::ranges::contains(*axes, axis);
    if (!is_reduced || keep_dims) shape.push_back(is_reduced ? Dim(1) : (*input.shape)[axis]);
  }
  return shape;
}

Value* absorb_reshape(Node& reshape, Rewriter& rewriter) {
  const Node* reduction = reshape.input(0)->producer();
  if (!reduction || !is_reduction(*reduction) || !sole_producer(reshape.input(0), reduction->op(), rewriter))
    return nullptr;
  const auto axes = reduced_axes(*reduction);
  if (!axes) return rewriter.decline("the axes are not constant, or there are none");
  const bool keep_dims = !keeps_reduced_axes(*reduction);
  const auto shape = reduced_shape(*reduction, keep_dims, rewriter);
  const bool same_axes =
      reshape.is(keep_dims ? Op::Unsqueeze : Op::Squeeze) && !axes->empty() && ints_operand(reshape, "axes") == axes;
  if (!same_axes && (!shape || shape != rewriter.fact(reshape.output()).shape))
    return rewriter.decline("keepdims would give another shape");

  std::vector<Attribute> attributes = attributes_except(*reduction, "keepdims");
  attributes.emplace_back("keepdims", int64_t{keep_dims ? 1 : 0});
  const std::vector<Value*> inputs(reduction->inputs().begin(), reduction->inputs().end());
  return rewriter.emit(reduction->op(), inputs, std::move(attributes));
}

}  // namespace

PassRecord merge_reductions() {
  return {
      .summary = "Lets `keepdims` do the work of a reshape that follows a reduction.",
      .details =
          "Covers every Reduce operator, ArgMax and ArgMin, followed by an Unsqueeze that puts the reduced axes back, "
          "a Squeeze that drops them, or a Reshape or Flatten that comes to the same.",
      .example = R"(g (float[N,8] x) => (float[N,1] y) <int64[1] axes = {1}> {
        mean = ReduceMean<keepdims = 0>(x, axes)
        y = Unsqueeze(mean, axes)
      })",
      .create = from_patterns({{"reshaped_reduction", operators_with(Trait::Reshapes), absorb_reshape}}),
  };
}

}  // namespace onnxmill::passes
