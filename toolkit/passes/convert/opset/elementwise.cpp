// Elementwise operators, with Dropout and Gemm.
#include <algorithm>

#include "ir/numbers.h"
#include "passes/convert/opset/adapters.h"
#include "passes/lower/lowerings.h"

namespace onnxmill::opset {
namespace {

using enum ElementType;

// No other type holds all of their values, so they cannot be widened.
bool is_64_bit_integer(ElementType type) { return type == Int64 || type == UInt64; }

bool has_64_bit_integers(Site& site) { return is_64_bit_integer(site.fact(site.input()).element); }

void clip_by_extremes(Site& site) { site.replace(lower::clip(site, site.node())); }

}  // namespace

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
  if (site.known_number(site.input(2)) && site.known_number(site.input(1)) > site.known_number(site.input(2)))
    return clip_by_extremes(site);
  for (const auto& [name, index] : {std::pair{"min", size_t{1}}, std::pair{"max", size_t{2}}}) {
    if (!site.input(index) && !is_double) continue;
    const auto bound = site.known_number(site.input(index));
    if (!bound || static_cast<float>(*bound) != *bound) return clip_by_extremes(site);
    site.set_attribute(name, static_cast<float>(*bound));
  }
  site.set_inputs({site.input()});
}

void equal_by_ordering(Site& site) {
  if (!is_floating(site.fact(site.input()).element)) return;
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
  if (is_64_bit_integer(base)) throw site.not_in_target("it does not support {}", name_of(base));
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
  if (site.input(2) && site.known_number(site.input(2)) != 0 && ratio != 0) throw Unsupported("it may be training");
  if (site.uses_output(1))
    return site.replace({site.input(), site.emit(Op::Expand, {site.number(Bool, 1), site.shape(site.input())})});
  if (ratio) site.set_attribute("ratio", static_cast<float>(*ratio));
  site.remove_attribute("seed");
  site.set_inputs({site.input()});
}

void supply_gemm_bias(Site& site) {
  if (site.input(2)) return;
  site.set_input(2, site.number(site.element(site.input()), 0));
  site.remove_attribute("beta");
}

}  // namespace onnxmill::opset
