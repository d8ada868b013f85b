// Pad.
#include <cmath>

#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

// The pads for every axis: all the amounts ahead, then all those behind.
Value* pads_of_all_axes(Site& site) {
  if (!site.input(3)) return site.input(1);
  const int64_t rank = site.rank(site.input());
  Value* axes = site.from_front(site.input(3), site.integer(rank));
  Value* places = site.concat({axes, site.add(axes, site.integer(rank))});
  Value* pads = site.emit(Op::ScatterElements, {site.list(Ints(static_cast<size_t>(2 * rank))), places, site.input(1)});
  return site.folded(pads);
}

// Negative pads crop first; the rest then wraps around what is left.
Value* wrapped_indices(Site& site, Value* size, Value* ahead, Value* behind) {
  Value* zero = site.integer(0);
  Value* one = site.integer(1);
  Value* cut_ahead = site.emit(Op::Min, {ahead, zero});
  Value* cut_behind = site.emit(Op::Min, {behind, zero});
  Value* left = site.add(size, site.add(cut_ahead, cut_behind));
  Value* range = site.emit(Op::Range, {site.sub(cut_ahead, ahead), site.add(left, site.sub(behind, cut_behind)), one});
  return site.sub(site.emit(Op::Mod, {range, site.emit(Op::Max, {left, one})}), cut_ahead);
}

}  // namespace

void pads_to_inputs(Site& site) {
  site.attribute_to_input("pads", 1);
  if (const float value = site.float_attribute("value"); value != 0) {
    site.set_input(2, site.number(site.element(site.input()), value));
  }
  site.remove_attribute("value");
}

void pads_to_attributes(Site& site) {
  if (!site.input_to_attribute(1, "pads")) throw Unsupported("its pads are not constant");
  if (site.input(2) && site.string_attribute("mode") == "constant") {
    const auto value = site.known_number(site.input(2));
    if (!value) throw Unsupported("its constant_value is not constant");
    if (!std::isnan(*value) && static_cast<float>(*value) != *value)
      throw Unsupported("a float cannot hold {}", *value);
    site.set_attribute("value", static_cast<float>(*value));
  }
  site.set_inputs({site.input()});
}

void remove_axes(Site& site) {
  if (site.input(3)) site.set_inputs({site.input(), pads_of_all_axes(site), site.input(2)});
}

void wrap_by_gathering(Site& site) {
  if (site.string_attribute("mode") != "wrap") return;
  const int64_t rank = site.rank(site.input());
  Value* pads = pads_of_all_axes(site);
  Value* result = site.input();
  for (const int64_t axis : counting(rank)) {
    Value* ahead = site.gather(pads, site.integer(axis));
    Value* behind = site.gather(pads, site.integer(rank + axis));
    if (site.known_number(ahead) == 0 && site.known_number(behind) == 0) continue;
    result = site.gather(result, wrapped_indices(site, site.size(site.input(), axis), ahead, behind), axis);
  }
  site.replace(result);
}

}  // namespace onnxmill::opset
