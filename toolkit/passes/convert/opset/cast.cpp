// Cast, CastLike and BitCast.
#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

using enum ElementType;

// It has an effect on float8 targets only, which the older version refuses anyway.
void remove_saturate(Site& site) { site.remove_attribute("saturate"); }

// The target type, if it is one whose saturation of infinity changed in opset 24, and the input can be infinite.
std::optional<ElementType> saturated_fnuz_target(const Site& site) {
  const bool is_cast = site.node().is(Op::Cast);
  const TypeSet targets = is_cast ? 0 : site.knowledge().types(site.input(1));
  const auto is_target = [&](ElementType type) {
    const auto number = std::to_underlying(type);
    return is_cast ? site.int_attribute("to") == number : ((targets >> number) & 1U) != 0;
  };
  if (!is_target(Float8E4M3FNUZ) && !is_target(Float8E5M2FNUZ)) return std::nullopt;
  if (site.int_attribute("saturate") == 0) return std::nullopt;
  const ElementType source = site.element(site.input());
  if (source != String && source != Float8E5M2 && (!is_floating(source) || bit_width(source) < 16)) return std::nullopt;
  return site.element(site.node().output());
}

Value* widened_input(const Site& site) {
  return site.element(site.input()) == Float64 ? site.input() : site.cast(site.input(), Float32);
}

// x - x is NaN for an infinity and 0 for any number.
void infinity_to_nan(Site& site) {
  if (!saturated_fnuz_target(site)) return;
  Value* input = widened_input(site);
  site.set_input(0, site.add(input, site.sub(input, input)));
}

void infinity_to_largest(Site& site) {
  // It has an effect on float8e8m0 only, which is as new as it is.
  site.remove_attribute("round_mode");
  const auto target = saturated_fnuz_target(site);
  if (!target) return;
  const double largest = *target == Float8E4M3FNUZ ? 240 : 57344;
  Value* input = widened_input(site);
  const ElementType type = site.element(input);
  site.set_input(0, site.emit(Op::Clip, {input, site.number(type, -largest), site.number(type, largest)}));
}

void expand_cast_like(Site& site) { site.replace(site.cast(site.input(), site.element(site.input(1)))); }

// Between integers of one width, Cast keeps the bits.
void expand_bit_cast(Site& site) {
  const ElementType source = site.element(site.input());
  const ElementType target = element_type_from(site.int_attribute("to")).value_or(Undefined);
  const auto is_whole = [](ElementType type) { return is_integer(type) && bit_width(type) >= 8; };
  const bool keeps_bits = source == target || (is_whole(target) && (is_whole(source) || source == Bool));
  if (!keeps_bits) throw Refusal("the bits of {} cannot be read as {} there", name_of(source), name_of(target));
  site.replace(site.cast(site.input(), target));
}

constexpr Change kCastChanges[] = {
    {Op::Cast, 19, as_is, remove_saturate},
    {Op::CastLike, 19, as_is, remove_saturate},
    {Op::Cast, 24, infinity_to_nan, infinity_to_largest},
    {Op::CastLike, 24, infinity_to_nan, infinity_to_largest},
};

constexpr Expansion kCastExpansions[] = {{Op::BitCast, expand_bit_cast}, {Op::CastLike, expand_cast_like}};

}  // namespace

Family cast_adapters() { return {kCastChanges, kCastExpansions}; }

}  // namespace onnxmill::opset
