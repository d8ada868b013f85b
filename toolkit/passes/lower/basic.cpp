// Operators that every opset has, for the targets that lack them. None is spelled by another that is spelled by it.
#include "analysis/constants.h"
#include "passes/lower/lowerings.h"
#include "schema/attributes.h"

namespace onnxmill::lower {
namespace {

Value* like(Builder& build, const Value* value, double number) { return build.number(build.element(value), number); }

Value* as_list(Builder& build, Value* scalar) { return build.unsqueeze(scalar, {0}); }

}  // namespace

Value* part_of(Builder& build, Value* value, int64_t axis, int64_t start, int64_t end) {
  return build.emit_with(Op::Slice, value, {{"starts", {start}}, {"ends", {end}}, {"axes", {axis}}});
}

Values neg(Builder& build, const Node& node) { return {build.mul(node.input(0), like(build, node.input(0), -1))}; }

Values absolute(Builder& build, const Node& node) {
  Value* x = node.input(0);
  if (is_signed_integer(build.element(x))) return {build.mul(x, build.emit(Op::Sign, {x}))};
  if (!is_floating(build.element(x))) return {x};
  // Subtracting from zero, unlike negating, gives no -0.
  return {build.emit(Op::Max, {x, build.sub(like(build, x, 0), x)})};
}

Values logical_not(Builder& build, const Node& node) {
  Value* number = build.cast(node.input(0), ElementType::Float32);
  return {build.cast(build.sub(like(build, number, 1), number), ElementType::Bool)};
}

Values reciprocal(Builder& build, const Node& node) {
  return {build.div(like(build, node.input(0), 1), node.input(0))};
}

Values relu(Builder& build, const Node& node) {
  return {build.emit(Op::Max, {node.input(0), like(build, node.input(0), 0)})};
}

Values leaky_relu(Builder& build, const Node& node) {
  Value* x = node.input(0);
  Value* scaled = build.mul(x, like(build, x, schema::float_attribute(node, "alpha")));
  return {build.where(build.emit(Op::Less, {x, like(build, x, 0)}), scaled, x)};
}

Values clip(Builder& build, const Node& node) {
  Value* result = node.input(0);
  const auto apply = [&](Op op, size_t index, std::string_view name) {
    Value* bound = node.attribute(name) ? like(build, result, schema::float_attribute(node, name)) : node.input(index);
    if (bound) result = build.emit(op, {result, bound});
  };
  apply(Op::Max, 1, "min");
  apply(Op::Min, 2, "max");
  return {result};
}

Values hard_sigmoid(Builder& build, const Node& node) {
  Value* x = node.input(0);
  Value* line = build.add(build.mul(x, like(build, x, schema::float_attribute(node, "alpha"))),
                          like(build, x, schema::float_attribute(node, "beta")));
  if (node.opset() < 11) return {build.emit(Op::Clip, {line}, {{"min", 0.0F}, {"max", 1.0F}})};
  return {build.emit(Op::Clip, {line, like(build, x, 0), like(build, x, 1)})};
}

Values sum(Builder& build, const Node& node) {
  Value* total = node.input(0);
  for (Value* term : node.inputs().subspan(1)) total = build.add(total, term);
  if (node.is(Op::Sum)) return {total};
  return {build.div(total, like(build, total, static_cast<double>(node.inputs().size())))};
}

Values gemm(Builder& build, const Node& node) {
  const auto factor = [&](size_t index, std::string_view flag) {
    if (schema::int_attribute(node, flag) == 0) return node.input(index);
    return build.transpose(node.input(index), {1, 0});
  };
  const auto scaled = [&](Value* value, std::string_view name) {
    const float by = schema::float_attribute(node, name);
    if (by != 1 && !is_floating(build.element(value))) throw Unsupported("it scales integers by a float");
    return by == 1 ? value : build.mul(value, like(build, value, by));
  };
  Value* product = scaled(build.emit(Op::MatMul, {factor(0, "transA"), factor(1, "transB")}), "alpha");
  const bool has_bias = node.input(2) && schema::float_attribute(node, "beta") != 0;
  return {has_bias ? build.add(product, scaled(node.input(2), "beta")) : product};
}

Values flatten(Builder& build, const Node& node) {
  Value* x = node.input(0);
  const int64_t rank = build.rank(x);
  const int64_t given = schema::int_attribute(node, "axis");
  const int64_t axis = given < 0 ? given + rank : given;
  if (axis < 0 || axis > rank) throw Unsupported("its axis is {}", given);
  const auto product = [&](int64_t first, int64_t end) {
    Value* size = first == end ? build.integer(1) : build.size(x, first);
    for (int64_t next = first + 1; next < end; ++next) size = build.mul(size, build.size(x, next));
    return as_list(build, size);
  };
  Value* target = build.concat({product(0, axis), product(axis, rank)});
  if (node.opset() >= 14) return {build.emit(Op::Reshape, {x, target}, {{"allowzero", int64_t{1}}})};
  if (node.opset() < 11 && !zeros_copy_zeros(build.fact(x), build.fact(target)))
    throw Unsupported("below opset 11, a Reshape in its place would be wrong for an empty input");
  return {build.reshape_exactly(x, target)};
}

Values split(Builder& build, const Node& node) {
  const int64_t axis = build.positive_axis(node.input(0), schema::int_attribute(node, "axis"));
  Values parts;
  int64_t start = 0;
  for (const Value* output : node.outputs()) {
    const auto size = build.known_size(output, axis);
    if (!size) throw Unsupported("the sizes of its parts are not fixed");
    parts.push_back(part_of(build, node.input(0), axis, start, start + *size));
    start += *size;
  }
  return parts;
}

Values global_pool(Builder& build, const Node& node) {
  const Op op = node.is(Op::GlobalMaxPool) ? Op::ReduceMax : Op::ReduceMean;
  const int64_t rank = build.rank(node.input(0));
  return {rank <= 2 ? node.input(0) : build.reduce(op, node.input(0), counting(rank - 2, 2))};
}

Values reduce_norm(Builder& build, const Node& node) {
  const auto axes = ints_operand(node, "axes");
  if (!axes) throw Unsupported("its axes are not constant");
  const ElementType type = build.element(node.input(0));
  // Squares overflow 16 bits, and integers have no root.
  const bool widens = bit_width(type) == 16 || (node.is(Op::ReduceL2) && !is_floating(type));
  Value* x = build.cast(node.input(0), !widens             ? type
                                       : is_floating(type) ? ElementType::Float32
                                                           : ElementType::Float64);
  Value* total = node.is(Op::ReduceL1) ? build.emit(Op::Abs, {x}) : build.mul(x, x);
  if (!axes->empty() || schema::int_attribute(node, "noop_with_empty_axes") == 0)
    total = build.reduce(Op::ReduceSum, total, *axes, schema::int_attribute(node, "keepdims") != 0);
  return {build.cast(node.is(Op::ReduceL2) ? build.emit(Op::Sqrt, {total}) : total, type)};
}

}  // namespace onnxmill::lower
