// Before:  wide = Expand(b, Shape(x))   y = Add(x, wide)
// After:   y = Add(x, b)
//
// Declines unless the other operands are proven to broadcast the result to the same shape: a broadcast of N with M is
// not N. Also declines where a MatMul would have to broadcast over a batch that may be empty.

#include <algorithm>

#include "passes/pass.h"
#include "passes/simplify/reshaping.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// Bounds the work on a variadic node, which compares each operand with all others.
constexpr size_t kMaxOperands = 16;

/// The node that blows up a smaller tensor to `value`, or null.
const Node* expansion_of(const Value* value) {
  const Node* expand = producer(value, Op::Expand);
  return expand ? expand : producer(value, Op::ConstantOfShape);
}

/// The shapes that the node broadcasts against each other. For Expand, the second is the target.
std::optional<std::vector<Dims>> broadcast_shapes(const Node& node, Rewriter& rewriter) {
  std::vector<Dims> shapes;
  for (const Value* input : node.inputs()) {
    const Fact& fact = rewriter.fact(input);
    const std::optional<Dims>& shape = node.is(Op::Expand) && !shapes.empty() ? fact.contents : fact.shape;
    if (!shape) return std::nullopt;
    shapes.push_back(*shape);
  }
  return shapes;
}

/// Whether each axis of `wide` is also an axis of one of `shapes`, counting from the end.
bool is_implied(const Dims& wide, const std::vector<Dims>& shapes) {
  for (size_t back = 1; back <= wide.size(); ++back) {
    const Dim size = wide[wide.size() - back];
    const auto provides = [&](const Dims& shape) {
      return back <= shape.size() && (size == 1 || shape[shape.size() - back] == size);
    };
    if (std::ranges::none_of(shapes, provides)) return false;
  }
  return true;
}

/// MatMul broadcasts only its batch axes.
bool keeps_matrix(const Dims& wide, const Dims& narrow, const Dims& other) {
  return narrow.size() >= 2 && other.size() >= 2 && std::equal(narrow.end() - 2, narrow.end(), wide.end() - 2);
}

/// Whether the right factor is a single matrix, or else no axis of size 1 would be stretched to an empty one.
bool batch_can_stretch(const Dims& wide, const Dims& narrow, const Dims& other, bool is_right) {
  const bool is_single = std::all_of(narrow.begin(), narrow.end() - 2, [](Dim size) { return size == 1; });
  if (is_right && is_single && narrow.size() <= other.size()) return true;
  for (size_t back = 3; back <= wide.size(); ++back) {
    const Dim size = wide[wide.size() - back];
    if ((back > narrow.size() || narrow[narrow.size() - back] != size) && !proven_positive(size)) return false;
  }
  return true;
}

Value* emit_fill(const Node& constant_of_shape, Rewriter& rewriter) {
  const auto fill = schema::attribute<Tensor>(constant_of_shape, "value");
  if (!fill) return rewriter.constant(Tensor::scalar(0.0F));
  return fill->count() == 1 ? rewriter.constant(fill->reshaped({})) : nullptr;
}

/// What operand `i` was before its expansion, if that gives the node the same result; or else null.
Value* unexpanded(const Node& node, size_t i, std::vector<Dims> shapes, Rewriter& rewriter) {
  const Node* expansion = expansion_of(node.input(i));
  if (!expansion) return nullptr;
  if (reads_dequantized(*expansion)) return rewriter.decline(kQuantizedGroup);
  const std::optional<Dims> narrow = expansion->is(Op::Expand) ? rewriter.fact(expansion->input(0)).shape : Dims{};
  if (!narrow || narrow->size() > shapes[i].size()) return nullptr;
  const Dims wide = std::exchange(shapes[i], *narrow);
  if (node.is(Op::MatMul) && !keeps_matrix(wide, *narrow, shapes[1 - i]))
    return rewriter.decline("MatMul broadcasts only its batch axes");
  if (node.is(Op::MatMul) && rewriter.target().has(Quirk::MatMulCannotStretchToEmpty) &&
      !batch_can_stretch(wide, *narrow, shapes[1 - i], i == 1))
    return rewriter.decline("the batch may be empty");
  if (!is_implied(wide, shapes)) return rewriter.decline("the other operands are not proven to give the same shape");
  return expansion->is(Op::Expand) ? expansion->input(0) : emit_fill(*expansion, rewriter);
}

bool broadcast_implicitly(Node& node, Rewriter& rewriter) {
  if (node.inputs().size() > kMaxOperands || std::ranges::none_of(node.inputs(), expansion_of)) return false;
  const auto shapes = broadcast_shapes(node, rewriter);
  if (!shapes) return rewriter.decline("the rank of an operand is unknown");
  for (size_t i = 0; i < (node.is(Op::Expand) ? 1 : shapes->size()); ++i) {
    if (Value* operand = unexpanded(node, i, *shapes, rewriter)) {
      rewriter.set_input(node, i, operand);
      return true;
    }
  }
  return false;
}

/// Unsqueeze, Expand and Reshape that repeat each slice of an axis, as grouped-query attention does with its keys.
Value* gather_repeats(Node& reshape, Rewriter& rewriter) {
  constexpr int64_t kMaxIndices = 128;
  constexpr int64_t kMinRow = 8;  // Gather copies slice by slice, which is slow if they are tiny.
  const Node* expand = sole_producer(reshape.input(0), Op::Expand);
  const Node* unsqueeze = expand ? expand->input(0)->producer() : nullptr;
  if (!is_reshaping(unsqueeze)) return nullptr;
  if (reads_dequantized(*unsqueeze)) return rewriter.decline(kQuantizedGroup);
  const std::optional<Dims>& source = rewriter.fact(unsqueeze->input(0)).shape;
  const std::optional<Dims>& result = rewriter.fact(reshape.output()).shape;
  if (!source || !result || source->size() != result->size())
    return rewriter.decline("the rank changes, or is unknown");
  const int64_t axis = std::ranges::mismatch(*source, *result).in1 - source->begin();
  if (axis + 1 >= std::ssize(*source) || source->back().number().value_or(kMinRow) < kMinRow)
    return rewriter.decline("the slices are too short for Gather");
  const int64_t length = (*source)[axis].number().value_or(0);
  const int64_t total = (*result)[axis].number().value_or(0);
  if (length <= 0 || total <= 0 || total > kMaxIndices || total % length != 0)
    return rewriter.decline("the repeated axis is long, or not fixed");

  Dims shape = *source;
  shape[axis] = total;
  bool repeats_slices = shape == result;
  shape[axis] = length;
  shape.insert(shape.begin() + axis + 1, 1);
  repeats_slices &= shape == rewriter.fact(expand->input(0)).shape;
  shape[axis + 1] = total / length;
  repeats_slices &= shape == rewriter.fact(expand->output()).shape;
  if (!repeats_slices) return rewriter.decline("it does not repeat each slice of one axis in place");

  Ints indices;
  for (int64_t i = 0; i < total; ++i) indices.push_back(i / (total / length));
  return rewriter.emit(Op::Gather, {unsqueeze->input(0), rewriter.constant(Tensor::list(indices))}, {{"axis", axis}});
}

}  // namespace

PassRecord eliminate_expands() {
  using enum Op;
  return {
      .summary = "Removes an Expand whose reader would broadcast to the same shape anyway.",
      .details =
          "The reader may be an arithmetic, logical or comparing operator, Where, another Expand, or MatMul for its "
          "batch axes. A ConstantOfShape in the same position becomes a scalar. An Expand between two reshapes that "
          "repeats each slice of a short axis becomes one Gather.",
      .example = R"(g (float[N,4] x, float[4] bias) => (float[N,4] y) {
        shape = Shape(x)
        wide = Expand(bias, shape)
        y = Add(x, wide)
      })",
      .create = from_patterns({
          {"implied_expand", operators_with(Trait::Broadcasts, {Expand, MatMul}), broadcast_implicitly, 8},
          {"repeated_slices", {Reshape}, gather_repeats},
      }),
  };
}

}  // namespace onnxmill::passes
