#include "passes/composites/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/constants.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

constexpr int kMaxProductDepth = 3;

std::optional<WithNumber> number_at(const Node& node, size_t index, Rewriter& rewriter) {
  const Value* constant = node.input(index);
  Value* operand = node.input(1 - index);
  const auto number = single_number(constant);
  if (!number || !std::isfinite(*number)) return std::nullopt;
  // Pow alone takes an exponent of another type.
  if (!is_floating_constant(constant) && !node.is(Op::Pow)) return rewriter.decline("the arithmetic is on integers");
  if (rewriter.fact(constant).rank() > rewriter.fact(operand).rank().value_or(0))
    return rewriter.decline("a constant may raise the rank");
  return WithNumber{operand, *number};
}

const Node* sole_product(const Value* value) {
  const Node* node = sole_producer(value, Op::Mul);
  return node ? node : sole_producer(value, Op::Div);
}

bool collect(const Node& node, int depth, Product& product, Rewriter& rewriter) {
  const auto add = [&](Value* factor) {
    const Node* inner = depth < kMaxProductDepth ? sole_product(factor) : nullptr;
    if (!inner || !collect(*inner, depth + 1, product, rewriter)) product.factors.push_back(factor);
  };
  if (const auto multiple = scaled(node, rewriter)) {
    product.coefficient *= multiple->number;
    add(multiple->operand);
    return true;
  }
  if (!node.is(Op::Mul)) return false;
  for (Value* input : node.inputs()) add(input);
  return true;
}

}  // namespace

std::optional<WithNumber> with_number(const Node& node, Rewriter& rewriter) {
  if (node.inputs().size() != 2) return std::nullopt;
  if (const auto found = number_at(node, 1, rewriter)) return found;
  return node.is(Op::Add) || node.is(Op::Mul) ? number_at(node, 0, rewriter) : std::nullopt;
}

std::optional<WithNumber> with_number(const Value* value, Op op, Rewriter& rewriter) {
  const Node* node = sole_producer(value, op, rewriter);
  return node ? with_number(*node, rewriter) : std::nullopt;
}

std::optional<WithNumber> scaled(const Node& node, Rewriter& rewriter) {
  if (!node.is(Op::Mul) && !node.is(Op::Div)) return std::nullopt;
  auto found = with_number(node, rewriter);
  if (!found || found->number == 0) return std::nullopt;
  if (node.is(Op::Div)) found->number = 1 / found->number;
  return found;
}

std::optional<WithNumber> scaled(const Value* value, Rewriter& rewriter) {
  const Node* node = sole_product(value);
  return node ? scaled(*node, rewriter) : std::nullopt;
}

Product product_of(const Node& root, Rewriter& rewriter) {
  Product product;
  collect(root, 0, product, rewriter);
  return product;
}

std::optional<Ints> kept_axes(const Node* reduce, Rewriter& rewriter) {
  if (!reduce || schema::int_attribute(*reduce, "keepdims") != 1) return std::nullopt;
  auto axes = ints_operand(*reduce, "axes");
  if (!axes || axes->empty()) return std::nullopt;
  const int64_t rank = rewriter.fact(reduce->input(0)).rank().value_or(0);
  for (int64_t& axis : *axes) {
    if (axis >= rank) return std::nullopt;
    if (axis >= 0) axis -= rank;
  }
  std::ranges::sort(*axes);
  return axes;
}

bool rounds_to(double found, double exact, ElementType type, int constants) {
  const auto format = is_floating(type) ? number_format(type) : std::nullopt;
  // `exact` has been rounded to a double too.
  const double roundoff = std::max(format ? format->unit_roundoff() : 0, std::numeric_limits<double>::epsilon());
  return std::abs(found - exact) <= constants * roundoff * std::abs(exact);
}

bool can_fuse(Op op, const Node& root, Rewriter& rewriter) {
  const ElementType type = result_type(root, rewriter);
  // The others take float attributes, or are defined with float constants.
  const bool exact_in_double = op == Op::Softmax || op == Op::LogSoftmax || op == Op::Mish;
  if (type == ElementType::Float64 && !exact_in_double)
    return rewriter.decline("{} would round doubles to float", name_of(op));
  if (is_floating(type) && Builder(rewriter).can_emit(op, type)) return true;
  return rewriter.decline("the opset or the target has no {} of {}", name_of(op), name_of(type));
}

}  // namespace onnxmill::passes
