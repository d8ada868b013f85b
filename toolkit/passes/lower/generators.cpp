// Operators that make a tensor from a shape or from bounds.
#include "passes/lower/lowerings.h"

namespace onnxmill::lower {

Values constant_of_shape(Builder& build, const Node& node) {
  const Attribute* value = node.attribute("value");
  const Tensor* fill = value ? value->get<Tensor>() : nullptr;
  if (fill && fill->count() != 1) throw Unsupported("its value does not have one element");
  Value* scalar = fill ? build.constant(fill->reshaped({})) : build.number(ElementType::Float32, 0);
  return {build.emit(Op::Expand, {scalar, node.input(0)})};
}

// An axis of size 1 is repeated as often as the shape says, and any other once.
Values expand(Builder& build, const Node& node) {
  const auto length = build.known_size(node.input(1), 0);
  if (!length) throw Unsupported("the length of its shape is unknown");
  const int64_t missing = *length - build.rank(node.input(0));
  Value* data = build.unsqueeze(node.input(0), counting(missing));
  if (build.rank(data) == 0) return {data};
  Value* shape = node.input(1);
  if (missing < 0) shape = build.concat({build.list(Ints(static_cast<size_t>(-missing), 1)), shape});
  Value* one = build.integer(1);
  Value* is_single = build.indicator(build.emit(Op::Equal, {build.shape(data), one}));
  return {build.emit(Op::Tile, {data, build.add(one, build.mul(is_single, build.sub(shape, one)))})};
}

// The standard's definition is a Loop, which adds up rounding errors and is slow.
Values range(Builder& build, const Node& node) {
  using enum ElementType;
  const ElementType type = build.element(node.input(0));
  const ElementType wide = is_integer(type) ? Int64 : bit_width(type) < 32 ? Float32 : type;
  const auto operand = [&](size_t index) { return build.cast(node.input(index), wide); };
  Value* start = operand(0);
  Value* delta = operand(2);
  // Runtimes have no Ceil of doubles, but a truncation is one less than it wherever it falls short.
  Value* steps = build.div(build.cast(build.sub(operand(1), start), Float64), build.cast(delta, Float64));
  Value* whole = build.cast(steps, Int64);
  Value* short_by = build.cast(
      build.emit(Op::Greater, {build.sub(steps, build.cast(whole, Float64)), build.number(Float64, 0)}), Int64);
  Value* count = build.add(whole, short_by);
  count = build.mul(count,
                    build.indicator(build.emit(Op::Greater, {build.cast(count, Float32), build.number(Float32, 0)})));
  Value* ones = build.emit(Op::Expand, {build.number(Float32, 1), build.unsqueeze(count, {0})});
  Value* index = build.squeeze(build.emit(Op::NonZero, {ones}), {0});
  return {build.cast(build.add(start, build.mul(build.cast(index, wide), delta)), type)};
}

}  // namespace onnxmill::lower
