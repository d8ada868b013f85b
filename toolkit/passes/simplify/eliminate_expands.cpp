// Before:  wide = Expand(b, Shape(x))   y = Add(x, wide)
// After:   y = Add(x, b)
//
// Declines unless the other operands are proven to broadcast the result to the same shape: a broadcast of N with M is
// not N.

#include <algorithm>

#include "passes/pass.h"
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

Value* emit_fill(const Node& constant_of_shape, Rewriter& rewriter) {
  const auto fill = schema::attribute<Tensor>(constant_of_shape, "value");
  if (!fill) return rewriter.constant(Tensor::scalar(0.0F));
  return fill->count() == 1 ? rewriter.constant(fill->reshaped({})) : nullptr;
}

bool broadcast_implicitly(Node& node, Rewriter& rewriter) {
  if (node.inputs().size() > kMaxOperands || std::ranges::none_of(node.inputs(), expansion_of)) return false;
  const auto shapes = broadcast_shapes(node, rewriter);
  for (size_t i = 0; shapes && i < (node.is(Op::Expand) ? 1 : shapes->size()); ++i) {
    const Node* expansion = expansion_of(node.input(i));
    if (!expansion || reads_dequantized(*expansion)) continue;
    const std::optional<Dims> narrow = expansion->is(Op::Expand) ? rewriter.fact(expansion->input(0)).shape : Dims{};
    if (!narrow || narrow->size() > (*shapes)[i].size()) continue;
    if (node.is(Op::MatMul) && !keeps_matrix((*shapes)[i], *narrow, (*shapes)[1 - i])) continue;
    std::vector<Dims> remaining = *shapes;
    remaining[i] = *narrow;
    if (!is_implied((*shapes)[i], remaining)) continue;
    if (Value* operand = expansion->is(Op::Expand) ? expansion->input(0) : emit_fill(*expansion, rewriter)) {
      rewriter.set_input(node, i, operand);
      return true;
    }
  }
  return false;
}

}  // namespace

PassRecord eliminate_expands() {
  using enum Op;
  return {
      .name = "eliminate_expands",
      .summary = "Removes an Expand whose reader would broadcast to the same shape anyway.",
      .details =
          "The reader may be an arithmetic, logical or comparing operator, Where, another Expand, or MatMul for its "
          "batch axes. A ConstantOfShape in the same position becomes a scalar.",
      .example = R"(g (float[N,4] x, float[4] bias) => (float[N,4] y) {
        shape = Shape(x)
        wide = Expand(bias, shape)
        y = Add(x, wide)
      })",
      .create = from_patterns({{"implied_expand",
                                {Add,
                                 And,
                                 BitShift,
                                 BitwiseAnd,
                                 BitwiseOr,
                                 BitwiseXor,
                                 Div,
                                 Equal,
                                 Expand,
                                 Greater,
                                 GreaterOrEqual,
                                 Less,
                                 LessOrEqual,
                                 MatMul,
                                 Max,
                                 Mean,
                                 Min,
                                 Mod,
                                 Mul,
                                 Or,
                                 Pow,
                                 Sub,
                                 Sum,
                                 Where,
                                 Xor},
                                broadcast_implicitly,
                                8}}),
  };
}

}  // namespace onnxmill::passes
