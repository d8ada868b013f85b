// Cast and CastLike.
#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

using enum ElementType;

// The target type, if it is one whose saturation of infinity changed in opset 24, and the input can be infinite.
std::optional<ElementType> saturated_fnuz_target(Site& site) {
  const auto target =
      site.node().is(Op::Cast) ? element_type_from(site.int_attribute("to")) : site.element_if_known(site.input(1));
  if (target != Float8E4M3FNUZ && target != Float8E5M2FNUZ) return std::nullopt;
  if (site.int_attribute("saturate") == 0) return std::nullopt;
  const ElementType source = site.element(site.input());
  if (source != String && source != Float8E5M2 && (!is_floating(source) || bit_width(source) < 16)) return std::nullopt;
  return target;
}

Value* widened_input(Site& site) {
  return site.element(site.input()) == Float64 ? site.input() : site.cast(site.input(), Float32);
}

}  // namespace

// It has an effect on float8 targets only, which the older version refuses anyway.
void remove_saturate(Site& site) { site.remove_attribute("saturate"); }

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

}  // namespace onnxmill::opset
