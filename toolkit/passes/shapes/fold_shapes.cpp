// Shape arithmetic that comes out as numbers      ->   a constant
// Reshape(x, Concat(dim(x, 0), 4, dim(x, 1) / 4)) ->   Reshape(x, [0, 4, -1])
// Expand(x, Concat(dim(x, 0), 4))                 ->   Expand(x, [1, 4])
// Slice(x, dim(x, 0) - 1, dim(x, 0))              ->   Slice(x, -1, INT64_MAX)
//
// Declines wherever an axis of size 0 would make a difference: a -1 needs all other dimensions to be positive, and a
// computed 0 in a target copies a dimension.
#include <algorithm>

#include "analysis/constants.h"
#include "analysis/fact.h"
#include "passes/pass.h"
#include "passes/shapes/known_contents.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// The target as it stands, with each element that is the input's own dimension spelled as 0.
std::optional<Ints> target_by_copying(const Fact& input, const Dims& target) {
  Ints numbers;
  for (const Dim dim : target) {
    if (!dim.is_number() && input.dim(std::ssize(numbers)) != dim) return std::nullopt;
    numbers.push_back(dim.number().value_or(0));
  }
  return numbers;
}

bool constant_reshape(Node& node, Rewriter& rewriter) {
  if (is_constant(node.input(1))) return false;
  const Fact& input = rewriter.fact(node.input(0));
  const auto& given = rewriter.fact(node.input(1)).contents;
  const auto& result = rewriter.fact(node.output()).shape;
  std::optional<Ints> target;
  if (given && (schema::int_attribute(node, "allowzero") == 0 || !std::ranges::contains(*given, Dim(0)))) {
    target = target_by_copying(input, *given);
  }
  if (!target && result) target = constant_reshape_target(input, *result);
  if (!target) return rewriter.decline("no constant target is right for every size");
  rewriter.remove_attribute(node, "allowzero");
  rewriter.set_input(node, 1, rewriter.constant(Tensor::list(*target)));
  return true;
}

bool constant_expand(Node& node, Rewriter& rewriter) {
  const Fact& input = rewriter.fact(node.input(0));
  const auto& given = rewriter.fact(node.input(1)).contents;
  if (is_constant(node.input(1)) || !given) return false;
  Ints target;
  for (const Dim dim : *given) {
    const auto own = input.dim(std::ssize(target) - std::ssize(*given));
    if (!dim.is_number() && (!own || broadcast(*own, dim) != own))
      return rewriter.decline("a size of the target is not proven to be that of the input");
    target.push_back(dim.number().value_or(1));
  }
  rewriter.set_input(node, 1, rewriter.constant(Tensor::list(target)));
  return true;
}

/// A number that, as a forward Slice's start or end on an axis of `size`, means the same as `bound`.
std::optional<int64_t> constant_bound(Dim bound, std::optional<Dim> size) {
  if (bound.is_number() || !size) return bound.number();
  if (proven_at_most(*size, bound)) return INT64_MAX;
  // A bound that may be negative would count from the end a second time.
  return proven_at_most(0, bound) ? subtract(bound, *size).and_then(&Dim::number) : std::nullopt;
}

bool constant_slice(Node& node, Rewriter& rewriter) {
  const auto axes = ints_operand(node, "axes");
  const auto steps = ints_operand(node, "steps");
  if (is_constant(node.input(1)) && is_constant(node.input(2))) return false;
  if (!axes || !steps || std::ranges::any_of(*steps, [](int64_t step) { return step <= 0; }))
    return rewriter.decline("the axes or the steps are not constant, or it runs backwards");
  const Fact& input = rewriter.fact(node.input(0));
  for (const size_t slot : {1, 2}) {
    const Fact& given = rewriter.fact(node.input(slot));
    if (is_constant(node.input(slot)) || !given.contents || given.element != ElementType::Int64) continue;
    if (!axes->empty() && axes->size() != given.contents->size()) continue;
    Ints bounds;
    for (const Dim bound : *given.contents) {
      const auto number = constant_bound(bound, input.dim(axes->empty() ? std::ssize(bounds) : (*axes)[bounds.size()]));
      if (!number) break;
      bounds.push_back(*number);
    }
    if (bounds.size() != given.contents->size()) continue;
    rewriter.set_input(node, slot, rewriter.constant(Tensor::list(bounds)));
    return true;
  }
  return rewriter.decline("no constant bound is right for every size");
}

}  // namespace

PassRecord fold_shapes() {
  return {
      .summary = "Replaces shape arithmetic by constants where that is right for every input size.",
      .details =
          "Follows dimensions as expressions through Shape, Gather, Concat and the like. Nodes whose results turn out "
          "to be fixed numbers are folded, such as the Equal and Where around an exported Expand. The computed "
          "operands of Reshape, Expand and Slice become constants where 0, -1 or an open end means the same. Dynamic "
          "axes stay dynamic, and may be empty.",
      .example = R"(<ir_version: 10, opset_import: ["" : 21]>
example (float[batch,8] x) => (float[batch,2,4] y) <int64[2] heads = {2, 4}> {
  batch = Shape <end = 1> (x)
  target = Concat <axis = 0> (batch, heads)
  y = Reshape(x, target)
})",
      .create = from_patterns({
          {"fold_known_contents", {}, fold_known_contents},
          {"constant_reshape_target", {Op::Reshape}, constant_reshape},
          {"constant_expand_target", {Op::Expand}, constant_expand},
          {"constant_slice_bound", {Op::Slice}, constant_slice, 10},
      }),
  };
}

}  // namespace onnxmill::passes
