// Elementwise operators and casts.
#include <limits>

#include "ir/numbers.h"
#include "passes/lower/lowerings.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::lower {
namespace {

using enum ElementType;

// Later opsets also test 8-bit and 16-bit floats, which have few comparisons and hold few bounds.
Value* at_least_float(Builder& build, Value* value) {
  return build.element(value) == Float64 ? value : build.cast(value, Float32);
}

}  // namespace

// The standard's definition compares the wrong way round.
Values bernoulli(Builder& build, const Node& node) {
  Value* probability = node.input(0);
  const auto type = element_type_from(schema::int_attribute(node, "dtype")).value_or(build.element(probability));
  Value* draw = build.emit(Op::RandomUniformLike, {probability}, attributes_except(node, "dtype"));
  return {build.cast(build.emit(Op::Less, {draw, probability}), type)};
}

Values bitwise_not(Builder& build, const Node& node) {
  const ElementType type = build.element(node.input(0));
  const int64_t all_ones = -1;
  return {build.sub(build.constant(tensor_of_ints(type, {}, {&all_ones, 1})), node.input(0))};
}

Values is_inf(Builder& build, const Node& node) {
  Value* input = at_least_float(build, node.input(0));
  const ElementType type = build.element(input);
  const double largest = type == Float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  const auto beyond = [&](Op compare, std::string_view detect, double sign) {
    const double bound = schema::int_attribute(node, detect) != 0 ? largest : std::numeric_limits<double>::infinity();
    return build.emit(compare, {input, build.number(type, sign * bound)});
  };
  return {build.emit(Op::Or, {beyond(Op::Greater, "detect_positive", 1), beyond(Op::Less, "detect_negative", -1)})};
}

// Every number is below 1 or above 0.
Values is_nan(Builder& build, const Node& node) {
  Value* input = at_least_float(build, node.input(0));
  const ElementType type = build.element(input);
  Value* below = build.emit(Op::Less, {input, build.number(type, 1)});
  Value* above = build.emit(Op::Greater, {input, build.number(type, 0)});
  return {build.emit(Op::Not, {build.emit(Op::Or, {below, above})})};
}

Values mod(Builder& build, const Node& node) {
  const ElementType type = build.element(node.input(0));
  if (!is_integer(type)) throw Unsupported("it can be spelled out only for integers");
  const ElementType wide = bit_width(type) < 32 ? Int32 : type;
  Value* dividend = build.cast(node.input(0), wide);
  Value* divisor = build.cast(node.input(1), wide);
  Value* rest = build.sub(dividend, build.mul(build.div(dividend, divisor), divisor));
  if (schema::int_attribute(node, "fmod") == 0 && is_signed_integer(type)) {
    Value* signs = build.mul(build.cast(rest, Float32), build.cast(divisor, Float32));
    rest =
        build.add(rest, build.mul(divisor, build.cast(build.emit(Op::Less, {signs, build.number(Float32, 0)}), wide)));
  }
  return {build.cast(rest, type)};
}

// Rounds up where the fraction is above a half, or is a half above an odd number.
Values round(Builder& build, const Node& node) {
  const ElementType type = build.element(node.input(0));
  Value* half = build.number(type, 0.5);
  Value* floor = build.emit(Op::Floor, {node.input(0)});
  Value* fraction = build.sub(node.input(0), floor);
  Value* halved = build.mul(floor, half);
  Value* is_odd = build.emit(Op::Greater, {halved, build.emit(Op::Floor, {halved})});
  Value* half_or_more = build.emit(Op::Not, {build.emit(Op::Less, {fraction, half})});
  Value* goes_up =
      build.emit(Op::Or, {build.emit(Op::Greater, {fraction, half}), build.emit(Op::And, {half_or_more, is_odd})});
  return {build.add(floor, build.cast(goes_up, type))};
}

Values thresholded_relu(Builder& build, const Node& node) {
  const ElementType type = build.element(node.input(0));
  Value* passes = build.emit(Op::Greater, {node.input(0), build.number(type, schema::float_attribute(node, "alpha"))});
  return {build.where(passes, node.input(0), build.number(type, 0))};
}

Values cast_like(Builder& build, const Node& node) {
  const ElementType type = build.element(node.input(1));
  if (build.fact(node.input(0)).element == type) return {node.input(0)};
  Attributes attributes(std::from_range, node.attributes());
  attributes.emplace_back("to", static_cast<int64_t>(type));
  return {build.emit(Op::Cast, {node.input(0)}, std::move(attributes))};
}

// Between integers of one width, Cast keeps the bits.
Values bit_cast(Builder& build, const Node& node) {
  const ElementType source = build.element(node.input(0));
  const ElementType target = element_type_from(schema::int_attribute(node, "to")).value_or(Undefined);
  const auto is_whole = [](ElementType type) { return is_integer(type) && bit_width(type) >= 8; };
  const bool keeps_bits = source == target || (is_whole(target) && (is_whole(source) || source == Bool));
  if (!keeps_bits) throw Unsupported("the bits of {} cannot be read as {}", name_of(source), name_of(target));
  return {build.cast(node.input(0), target)};
}

}  // namespace onnxmill::lower
