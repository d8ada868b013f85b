// QuantizeLinear and DequantizeLinear, as the arithmetic that defines them.
#include <cmath>

#include "passes/lower/lowerings.h"
#include "schema/attributes.h"

namespace onnxmill::lower {
namespace {

using enum ElementType;

// A scale or zero point, shaped to broadcast against the data.
Value* spread(Builder& build, const Node& node, Value* parameter) {
  if (is_per_tensor(build, node) || node.opset() < 13) {
    return build.fact(parameter).rank() == 0 ? parameter : build.reshape(parameter, {});
  }
  const int64_t axis = build.positive_axis(node.input(0), schema::int_attribute(node, "axis"));
  if (const int64_t block = schema::int_attribute(node, "block_size"); block > 0) {
    return build.gather(parameter, build.div(build.iota(build.size(node.input(0), axis)), build.integer(block)), axis);
  }
  Ints dims(static_cast<size_t>(build.rank(node.input(0)) - axis), 1);
  dims.front() = -1;
  return build.reshape(parameter, dims);
}

}  // namespace

bool is_per_tensor(Builder& build, const Node& node) {
  const auto dims = build.fact(node.input(1)).static_shape();
  return schema::int_attribute(node, "block_size") == 0 && dims && element_count(*dims) == 1;
}

Values dequantize_linear(Builder& build, const Node& node) {
  const ElementType type = build.element(node.output());
  // The difference is exact in these, as the standard has it.
  const ElementType exact = is_integer(build.element(node.input(0))) ? Int32 : Float32;
  Value* steps = build.cast(node.input(0), exact);
  if (node.input(2)) steps = build.sub(steps, spread(build, node, build.cast(node.input(2), exact)));
  Value* scale = spread(build, node, build.cast(node.input(1), Float32));
  return {build.cast(build.mul(build.cast(steps, Float32), scale), type)};
}

Values quantize_linear(Builder& build, const Node& node) {
  const ElementType type = build.element(node.output());
  if (!is_integer(type) || bit_width(type) < 8) throw Unsupported("it cannot be spelled out for {}", name_of(type));
  ElementType precision =
      element_type_from(schema::int_attribute(node, "precision")).value_or(build.element(node.input(1)));
  if (!is_floating(precision) || bit_width(precision) < 16) precision = Float32;
  Value* quotient =
      build.div(build.cast(node.input(0), precision), spread(build, node, build.cast(node.input(1), precision)));
  Value* steps = build.cast(quotient, Float32);
  const double count = std::ldexp(1, bit_width(type));
  const double lowest = is_signed_integer(type) ? -count / 2 : 0;
  if (node.opset() < 11) {
    // There is no Round, but a sum with 1.5 * 2^23 has no bits left for a fraction.
    Value* rounder = build.number(Float32, 0x1.8p23);
    steps = build.sub(build.add(steps, rounder), rounder);
  } else {
    steps = build.emit(Op::Round, {steps});
  }
  if (node.input(2)) steps = build.add(steps, spread(build, node, build.cast(node.input(2), Float32)));
  steps = build.emit(Op::Max, {steps, build.number(Float32, lowest)});
  return {build.cast(build.emit(Op::Min, {steps, build.number(Float32, lowest + count - 1)}), type)};
}

}  // namespace onnxmill::lower
