// Elementwise operators, with Dropout and Gemm.
#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/numbers.h"
#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

using enum ElementType;

// No other type holds all of their values, so they cannot be widened.
bool is_64_bit_integer(ElementType type) { return type == Int64 || type == UInt64; }

bool has_64_bit_integers(const Site& site) {
  const TypeSet types = site.knowledge().types(site.input());
  const TypeSet wide = (TypeSet{1} << std::to_underlying(Int64)) | (TypeSet{1} << std::to_underlying(UInt64));
  return (types & wide) != 0 && is_64_bit_integer(site.element(site.input()));
}

void broadcast_explicitly(Site& site) {
  const auto inputs = site.node().inputs();
  const auto like_first = [&](const Value* input) { return same_shape(site.fact(input), site.fact(inputs[0])); };
  if (std::ranges::all_of(inputs.subspan(1), like_first)) return;
  Value* full = inputs[0];
  for (Value* input : inputs.subspan(1)) {
    if (!broadcasts_into(site.fact(input), site.fact(full))) full = site.emit(Op::Expand, {full, site.shape(input)});
  }
  site.set_input(0, full);
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (same_shape(site.fact(inputs[i]), site.fact(full))) continue;
    site.set_input(i, site.emit(Op::Expand, {inputs[i], site.shape(full)}));
  }
}

void extremes_by_comparing(Site& site) {
  if (!has_64_bit_integers(site)) return;
  Value* best = site.input();
  for (Value* next : site.node().inputs().subspan(1)) {
    best = site.where(site.emit(site.node().is(Op::Max) ? Op::Greater : Op::Less, {next, best}), next, best);
  }
  site.replace(best);
}

void integer_relu_by_max(Site& site) {
  if (has_64_bit_integers(site)) site.replace(site.emit(Op::Max, {site.input(), site.number(Int64, 0)}));
}

void clip_by_extremes(Site& site) {
  Value* result = site.input();
  if (site.input(1)) result = site.emit(Op::Max, {result, site.input(1)});
  if (site.input(2)) result = site.emit(Op::Min, {result, site.input(2)});
  site.replace(result);
}

void integer_clip_by_extremes(Site& site) {
  if (has_64_bit_integers(site)) clip_by_extremes(site);
}

void bounds_to_inputs(Site& site) {
  const ElementType type = site.element(site.input());
  for (const auto& [name, index] : {std::pair{"min", size_t{1}}, std::pair{"max", size_t{2}}}) {
    // An absent bound was the extreme of float, and is now that of the type.
    if (site.node().attribute(name) || type == Float64)
      site.set_input(index, site.number(type, site.float_attribute(name)));
    site.remove_attribute(name);
  }
}

void bounds_to_attributes(Site& site) {
  const bool is_double = site.element(site.input()) == Float64;
  // Only later versions say what crossed bounds mean.
  if (site.known_number(site.input(2)) && site.known_number(site.input(1)) > site.known_number(site.input(2))) {
    clip_by_extremes(site);
    return;
  }
  for (const auto& [name, index] : {std::pair{"min", size_t{1}}, std::pair{"max", size_t{2}}}) {
    if (!site.input(index) && !is_double) continue;
    const auto bound = site.known_number(site.input(index));
    if (!bound || static_cast<float>(*bound) != *bound) {
      clip_by_extremes(site);
      return;
    }
    site.set_attribute(name, static_cast<float>(*bound));
  }
  site.set_inputs({site.input()});
}

void equal_by_ordering(Site& site) {
  const TypeSet types = site.knowledge().types(site.input());
  if (types == 0 && !site.node().graph().function()) return;
  if (!is_floating(site.element(site.input()))) return;
  Value* a = site.input(0);
  Value* b = site.input(1);
  Value* ordered = site.emit(Op::Or, {site.emit(Op::Less, {a, b}), site.emit(Op::Greater, {a, b})});
  Value* unordered = site.emit(Op::Or, {site.emit(Op::IsNaN, {a}), site.emit(Op::IsNaN, {b})});
  site.replace(site.emit(Op::Not, {site.emit(Op::Or, {ordered, unordered})}));
}

// Up to opset 11 the base and the exponent have one floating-point type.
void pow_in_one_type(Site& site) {
  const ElementType base = site.element(site.input(0));
  if (base == site.element(site.input(1)) && is_floating(base)) return;
  if (is_64_bit_integer(base)) throw Refusal("it does not support {} there", name_of(base));
  const auto exponents = site.known_numbers(site.input(1));
  const bool base_holds_exponents =
      is_floating(base) && exponents &&
      to_doubles(tensor_of_doubles(base, {std::ssize(*exponents)}, *exponents)) == exponents;
  const ElementType common = base_holds_exponents ? base : Float64;
  site.replace(
      site.cast(site.emit(Op::Pow, {site.cast(site.input(0), common), site.cast(site.input(1), common)}), base));
}

void mask_keeps_its_type(Site& site) {
  if (!site.uses_output(1)) {
    site.keep_outputs(1);
  } else {
    site.cast_outputs({std::nullopt, site.element(site.to() > site.from() ? site.input() : site.node().output(1))});
  }
}

void ratio_to_input(Site& site) {
  if (site.node().attribute("ratio")) site.set_input(1, site.number(Float32, site.float_attribute("ratio")));
  site.remove_attribute("ratio");
}

// Older versions cannot train, and do not say what their mask holds.
void ratio_to_attribute(Site& site) {
  const auto ratio = site.known_number(site.input(1));
  if (site.input(2) && site.known_number(site.input(2)) != 0 && ratio != 0) throw Refusal("it may be training");
  if (site.uses_output(1)) {
    site.replace({site.input(), site.emit(Op::Expand, {site.number(Bool, 1), site.shape(site.input())})});
    return;
  }
  if (ratio) site.set_attribute("ratio", static_cast<float>(*ratio));
  site.remove_attribute("seed");
  site.set_inputs({site.input()});
}

void supply_gemm_bias(Site& site) {
  if (site.input(2)) return;
  site.set_input(2, site.number(site.element(site.input()), 0));
  site.remove_attribute("beta");
}

// The standard's definition compares the wrong way round.
void expand_bernoulli(Site& site) {
  Value* probability = site.input();
  const auto type = element_type_from(site.int_attribute("dtype")).value_or(site.element(probability));
  const Attribute* seed = site.attribute("seed");
  Value* draw =
      seed ? site.emit(Op::RandomUniformLike, {probability}, *seed) : site.emit(Op::RandomUniformLike, {probability});
  site.replace(site.cast(site.emit(Op::Less, {draw, probability}), type));
}

void expand_bitwise_not(Site& site) {
  const ElementType type = site.element(site.input());
  const int64_t all_ones = -1;
  site.replace(site.sub(site.constant(tensor_of_ints(type, {}, {&all_ones, 1})), site.input()));
}

void expand_is_inf(Site& site) {
  const ElementType type = site.element(site.input());
  const double largest = type == Float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  const auto beyond = [&](Op compare, std::string_view detect, double sign) {
    const double bound = site.int_attribute(detect) != 0 ? largest : std::numeric_limits<double>::infinity();
    return site.emit(compare, {site.input(), site.number(type, sign * bound)});
  };
  site.replace(site.emit(Op::Or, {beyond(Op::Greater, "detect_positive", 1), beyond(Op::Less, "detect_negative", -1)}));
}

// Every number is below 1 or above 0.
void expand_is_nan(Site& site) {
  const ElementType type = site.element(site.input());
  Value* below = site.emit(Op::Less, {site.input(), site.number(type, 1)});
  Value* above = site.emit(Op::Greater, {site.input(), site.number(type, 0)});
  site.replace(site.emit(Op::Not, {site.emit(Op::Or, {below, above})}));
}

void expand_mod(Site& site) {
  const ElementType type = site.element(site.input());
  if (!is_integer(type)) throw Refusal("it can be spelled out only for integers");
  const ElementType wide = bit_width(type) < 32 ? Int32 : type;
  Value* dividend = site.cast(site.input(0), wide);
  Value* divisor = site.cast(site.input(1), wide);
  Value* rest = site.sub(dividend, site.mul(site.div(dividend, divisor), divisor));
  if (site.int_attribute("fmod") == 0 && is_signed_integer(type)) {
    Value* signs = site.mul(site.cast(rest, Float32), site.cast(divisor, Float32));
    rest = site.add(rest, site.mul(divisor, site.cast(site.emit(Op::Less, {signs, site.number(Float32, 0)}), wide)));
  }
  site.replace(site.cast(rest, type));
}

// Rounds up where the fraction is above a half, or is a half above an odd number.
void expand_round(Site& site) {
  const ElementType type = site.element(site.input());
  Value* half = site.number(type, 0.5);
  Value* floor = site.emit(Op::Floor, {site.input()});
  Value* fraction = site.sub(site.input(), floor);
  Value* halved = site.mul(floor, half);
  Value* is_odd = site.emit(Op::Greater, {halved, site.emit(Op::Floor, {halved})});
  Value* half_or_more = site.emit(Op::Not, {site.emit(Op::Less, {fraction, half})});
  Value* goes_up =
      site.emit(Op::Or, {site.emit(Op::Greater, {fraction, half}), site.emit(Op::And, {half_or_more, is_odd})});
  site.replace(site.add(floor, site.cast(goes_up, type)));
}

void expand_thresholded_relu(Site& site) {
  const ElementType type = site.element(site.input());
  Value* passes = site.emit(Op::Greater, {site.input(), site.number(type, site.float_attribute("alpha"))});
  site.replace(site.where(passes, site.input(), site.number(type, 0)));
}

constexpr Change kElementwiseChanges[] = {
    {Op::Max, 8, as_is, broadcast_explicitly},
    {Op::Mean, 8, as_is, broadcast_explicitly},
    {Op::Min, 8, as_is, broadcast_explicitly},
    {Op::Sum, 8, as_is, broadcast_explicitly},
    {Op::Dropout, 10, mask_keeps_its_type, mask_keeps_its_type},
    {Op::Clip, 11, bounds_to_inputs, bounds_to_attributes},
    {Op::Equal, 11, as_is, equal_by_ordering},
    {Op::Gemm, 11, as_is, supply_gemm_bias},
    {Op::Clip, 12, as_is, integer_clip_by_extremes},
    {Op::Dropout, 12, ratio_to_input, ratio_to_attribute},
    {Op::Max, 12, as_is, extremes_by_comparing},
    {Op::Min, 12, as_is, extremes_by_comparing},
    {Op::Pow, 12, as_is, pow_in_one_type},
    {Op::Relu, 14, as_is, integer_relu_by_max},
};

constexpr Expansion kElementwiseExpansions[] = {
    {Op::Bernoulli, expand_bernoulli},
    {Op::BitwiseNot, expand_bitwise_not},
    {Op::IsInf, expand_is_inf},
    {Op::IsNaN, expand_is_nan},
    {Op::Mod, expand_mod},
    {Op::Round, expand_round},
    {Op::ThresholdedRelu, expand_thresholded_relu},
};

}  // namespace

Family elementwise_adapters() { return {kElementwiseChanges, kElementwiseExpansions}; }

}  // namespace onnxmill::opset
