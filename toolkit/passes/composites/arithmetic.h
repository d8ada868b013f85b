// Reads the arithmetic that composite operators are spelled in, whatever the order and grouping of its operands.
#pragma once

#include <optional>
#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

struct WithNumber {
  Value* operand;
  double number;
};

/// Splits a binary node into a finite floating constant of one element, and the operand whose shape that constant is
/// proven to leave alone. The constant may come first only in Add and Mul.
std::optional<WithNumber> with_number(const Node& node, Rewriter& rewriter);

/// The same for the `sole_producer` of `value`.
std::optional<WithNumber> with_number(const Value* value, Op op, Rewriter& rewriter);

/// Reads a Mul by a number or a Div by one as `operand * number`. The number is not zero.
std::optional<WithNumber> scaled(const Node& node, Rewriter& rewriter);
std::optional<WithNumber> scaled(const Value* value, Rewriter& rewriter);

struct Product {
  std::vector<Value*> factors;
  double coefficient = 1;
};

/// Flattens the Mul or Div `root` and the few such nodes that only it uses. Has no factors if `root` is no product.
Product product_of(const Node& root, Rewriter& rewriter);

/// The axes of a Reduce node that keeps its dimensions, counted from the end and sorted. Takes null. Empty unless the
/// node names them.
std::optional<Ints> kept_axes(const Node* reduce, Rewriter& rewriter);

/// Whether `found`, the product of so many constants of `type`, differs from `exact` by no more than their rounding.
bool rounds_to(double found, double exact, ElementType type, int constants = 1);

/// The element type of the node's first output.
inline ElementType result_type(const Node& node, Rewriter& rewriter) { return rewriter.fact(node.output()).element; }

/// Whether `op` may stand in for `root`: it can be written for that type, and is as precise. Declines if not.
bool can_fuse(Op op, const Node& root, Rewriter& rewriter);

}  // namespace onnxmill::passes
