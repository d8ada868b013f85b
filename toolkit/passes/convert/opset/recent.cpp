// The versions that libonnx 1.22 lacks, which are nearly all of opsets 28 and 29. The new operators are spelled out by
// the bodies in schema/recent_bodies.cpp.
#include <algorithm>

#include "passes/convert/opset/adapters.h"
#include "schema/signature.h"

namespace onnxmill::opset {
namespace {

using enum ElementType;

// The coefficients were fixed before, and not at today's defaults.
constexpr float kOldHammingAlpha = 25.0F / 46;
constexpr float kOldHammingBeta = 21.0F / 46;

}  // namespace

// Before, only unsigned numbers are shifted, and by less than their width.
void shift_unsigned(Site& site) {
  if (site.plan().is_new) return;  // It is the shift that is written below.
  const ElementType type = site.element(site.input());
  const auto amounts = site.known_ints(site.input(1));
  const auto is_in_range = [&](int64_t amount) { return amount >= 0 && amount < bit_width(type); };
  const bool all_in_range = amounts && std::ranges::all_of(*amounts, is_in_range);
  if (all_in_range && !is_signed_integer(type)) return;

  Value* amount = site.cast(site.input(1), Int64);
  Value* in_range = site.indicator(site.emit(Op::And, {site.emit(Op::Greater, {amount, site.integer(-1)}),
                                                       site.emit(Op::Less, {amount, site.integer(bit_width(type))})}));
  const auto shifted = [&](Value* value) {
    Value* shift = site.emit_again({site.cast(value, UInt64), site.cast(site.mul(amount, in_range), UInt64)});
    return site.mul(site.cast(shift, Int64), in_range);
  };
  Value* wide = site.cast(site.input(), Int64);
  if (!is_signed_integer(type) || site.string_attribute("direction") == "LEFT") {
    return site.replace(site.cast(shifted(wide), type));
  }
  // Inverting the bits of a negative number before and after fills it with ones.
  Value* is_negative = site.emit(Op::Less, {wide, site.integer(0)});
  const auto inverted = [&](Value* value) { return site.where(is_negative, site.sub(site.integer(-1), value), value); };
  site.replace(site.cast(inverted(shifted(inverted(wide))), type));
}

// Before, it takes only float, to which `fit_types` widens the narrower types.
void spell_out_double_celu(Site& site) {
  if (site.fact(site.input()).element != Float64) return;
  Value* alpha = site.number(Float64, site.float_attribute("alpha"));
  Value* zero = site.number(Float64, 0);
  Value* curve = site.sub(site.emit(Op::Exp, {site.div(site.input(), alpha)}), site.number(Float64, 1));
  site.replace(site.add(site.emit(Op::Max, {site.input(), zero}), site.emit(Op::Min, {site.mul(curve, alpha), zero})));
}

// Before, the quotient of floats can only be truncated.
void floor_by_truncating(Site& site) {
  if (site.int_attribute("fmod") != 0) return;
  const ElementType type = site.element(site.input());
  if (!is_floating(type)) return;
  Value* divisor = site.input(1);
  Value* rest = site.emit_again({site.input(), divisor}, {{"fmod", int64_t{1}}});
  Value* sign = site.emit(Op::Sign, {divisor});
  Value* along_divisor = site.mul(rest, sign);
  Value* is_opposite = site.emit(Op::Less, {along_divisor, site.number(type, 0)});
  site.replace(site.where(is_opposite, site.add(rest, divisor), site.mul(site.emit(Op::Abs, {rest}), sign)));
}

// `fit_types` does not look inside containers, and cannot widen what goes into one.
void refuse_narrow_optionals(Site& site) {
  const Value* holder = site.node().is(Op::Optional) ? site.node().output() : site.input();
  const auto& classic = schema::signature(Op::Optional, site.to())->inputs.front();
  for (const Type* type = holder ? site.fact(holder).container.get() : nullptr; type; type = type->inner.get()) {
    if (type->element != Undefined && !classic.allows(type->element)) {
      throw Unsupported("opset {} has no optionals of {}", site.to(), name_of(type->element));
    }
  }
}

void gemm_by_mat_mul(Site& site) {
  if (site.fact(site.input()).rank() == 2) return;
  Value* a = site.input(0);
  if (site.int_attribute("transA") != 0 && site.rank(a) > 1) {
    Ints order = counting(site.rank(a));
    std::swap(order.back(), order[order.size() - 2]);
    a = site.transpose(a, order);
  }
  const auto scaled = [&](Value* value, std::string_view factor) {
    if (site.float_attribute(factor) == 1) return value;
    const ElementType type = site.element(site.input());
    if (!is_floating(type)) throw Unsupported("the standard does not say how to round integers times {}", factor);
    return site.mul(value, site.number(type, site.float_attribute(factor)));
  };
  Value* b = site.int_attribute("transB") != 0 ? site.transpose(site.input(1), {1, 0}) : site.input(1);
  Value* product = scaled(site.emit(Op::MatMul, {a, b}), "alpha");
  const bool has_addend = site.input(2) && site.float_attribute("beta") != 0;
  site.replace(has_addend ? site.add(product, scaled(site.input(2), "beta")) : product);
}

void state_hamming_coefficients(Site& site) {
  site.set_attribute("alpha", kOldHammingAlpha);
  site.set_attribute("beta", kOldHammingBeta);
}

void drop_hamming_coefficients(Site& site) {
  if (site.float_attribute("alpha") != kOldHammingAlpha || site.float_attribute("beta") != kOldHammingBeta) {
    return by_lowering(site);
  }
  site.remove_attribute("alpha");
  site.remove_attribute("beta");
}

// With default axes, onnx's checker rejects the older version. Runtimes take empty ones for none there, not for all.
void state_normalized_axes(Site& site) {
  const Ints axes = site.ints_attribute("axes").value_or(Ints());
  if (axes.empty()) return by_lowering(site);
  site.set_attribute("axes", axes);
  lower_if_attributes_are_new(site);
}

void widen_index_tuples(Site& site) {
  if (site.fact(site.input(1)).element != Int64) site.set_input(1, site.cast(site.input(1), Int64));
}

// One scatter sums the terms, and another counts them.
void scatter_without_mean(Site& site) {
  if (site.string_attribute("reduction") != "mean") {
    if (site.node().is(Op::ScatterND)) widen_index_tuples(site);
    return;
  }
  const ElementType type = site.element(site.input());
  if (is_integer(type) && bit_width(type) == 64)
    throw Unsupported("no element type is wide enough for a sum of {} numbers", name_of(type));
  const ElementType wide = is_integer(type) ? Int64 : (type == Float16 ? Float32 : Float64);
  const auto sum = [&](Value* data, Value* updates) {
    return site.emit_again({data, site.input(1), updates}, {{"reduction", std::string("add")}});
  };
  const auto ones_like = [&](Value* value) { return site.emit(Op::Expand, {site.number(wide, 1), site.shape(value)}); };
  Value* total = sum(site.cast(site.input(0), wide), site.cast(site.input(2), wide));
  Value* count = sum(ones_like(site.input(0)), ones_like(site.input(2)));
  if (is_integer(type)) total = site.sub(total, site.emit(Op::Mod, {total, count}));
  site.replace(site.cast(site.div(total, count), type));
}

// ONNX Runtime's version lets the data have another type than the weights and the result.
void layer_norm_to_standard(Site& site) {
  site.set_op(Op::LayerNormalization);
  const ElementType data = site.fact(site.input(0)).element;
  const ElementType weights = site.fact(site.input(1)).element;
  if (data == weights || data == Undefined || weights == Undefined) return;
  const ElementType common = data == Float64 || weights == Float64 ? Float64 : Float32;
  for (size_t i = 0; i < site.node().inputs().size(); ++i) {
    if (site.input(i)) site.set_input(i, site.cast(site.input(i), common));
  }
  if (common != weights) site.cast_outputs({weights});
}

void lower_if_attributes_are_new(Site& site) {
  const schema::Signature& older = *schema::signature(site.node().op(), site.to());
  const auto is_new = [&](const schema::AttributeSpec& spec) {
    const std::string& name = spec.default_value.name;
    return !older.attribute(name) && !same_value(*site.attribute(name), spec.default_value);
  };
  if (std::ranges::any_of(schema::signature(site.node())->attributes, is_new)) return by_lowering(site);
  site.keep_outputs(std::min(older.max_outputs, site.node().outputs().size()));
}

}  // namespace onnxmill::opset
