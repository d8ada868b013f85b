// Operators that work by the positions of elements.
#include "passes/lower/lowerings.h"
#include "schema/attributes.h"

namespace onnxmill::lower {

Values gather_elements(Builder& build, const Node& node) {
  const int64_t axis = build.positive_axis(node.input(0), schema::int_attribute(node, "axis"));
  Value* offsets = nullptr;
  for (const int64_t i : counting(build.rank(node.input(0)))) {
    Value* along = i == axis
                       ? build.cast(build.positive_indices(node.input(1), node.input(0), axis), ElementType::Int64)
                       : build.positions(node.input(1), i);
    offsets = offsets ? build.add(build.mul(offsets, build.size(node.input(0), i)), along) : along;
  }
  if (!offsets) throw Unsupported("its data is a scalar");
  return {build.gather(build.reshape(node.input(0), {-1}), offsets)};
}

Values tensor_scatter(Builder& build, const Node& node) {
  Value* update = node.input(1);
  const int64_t axis = build.positive_axis(update, schema::int_attribute(node, "axis"));
  Value* indices = build.positions(update, axis);
  if (node.input(2)) indices = build.add(indices, build.append_axes(node.input(2), build.rank(update) - 1));
  if (schema::string_attribute(node, "mode") == "circular")
    indices = build.emit(Op::Mod, {indices, build.size(node.input(0), axis)});
  indices = build.emit(Op::Expand, {indices, build.shape(update)});
  return {build.emit(Op::ScatterElements, {node.input(0), indices, update}, {{"axis", axis}})};
}

Values trilu(Builder& build, const Node& node) {
  Value* data = node.input(0);
  Value* diagonal = build.positions(data, -2);
  if (node.input(1)) diagonal = build.add(diagonal, node.input(1));
  Value* column = build.positions(data, -1);
  Value* outside = build.emit(schema::int_attribute(node, "upper") != 0 ? Op::Less : Op::Greater, {column, diagonal});
  const ElementType type = build.element(data);
  if (type == ElementType::Bool) return {build.emit(Op::And, {data, build.emit(Op::Not, {outside})})};
  return {build.where(outside, build.number(type, 0), data)};
}

// A product with a triangle of ones. It would spread a NaN or an infinity backwards, so it is for integers only.
Values cum_sum(Builder& build, const Node& node) {
  const auto axis = build.known_ints(node.input(1));
  const ElementType type = build.element(node.input(0));
  if (!is_integer(type) || !axis || axis->size() != 1) {
    throw Unsupported("it can be spelled out only for integers and a constant axis");
  }
  Ints swap = counting(build.rank(node.input(0)));
  const auto summed = static_cast<size_t>(build.positive_axis(node.input(0), axis->front()));
  std::swap(swap[summed], swap.back());
  const auto moved = [&](Value* value) { return summed + 1 == swap.size() ? value : build.transpose(value, swap); };

  Value* column = build.iota(build.size(node.input(0), axis->front()));
  Value* row = build.unsqueeze(column, {1});
  if (schema::int_attribute(node, "reverse") != 0) std::swap(row, column);
  if (schema::int_attribute(node, "exclusive") == 0) column = build.add(column, build.integer(1));
  Value* triangle = build.cast(build.emit(Op::Less, {row, column}), type);
  return {moved(build.emit(Op::MatMul, {moved(node.input(0)), triangle}))};
}

}  // namespace onnxmill::lower
