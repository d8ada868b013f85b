// Operators that pick or place elements by index.
#include <limits>

#include "eval/evaluate.h"
#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

Value* positive_indices(Site& site) {
  return site.positive_indices(site.input(1), site.input(), site.int_attribute("axis"));
}

// The indices that a slice picks from an axis, by the rules of the operator.
Value* picked_indices(Site& site, int64_t start, int64_t end, int64_t axis, int64_t step) {
  constexpr int64_t kMaxListedIndices = 1 << 16;
  const auto size = site.known_size(site.input(), axis);
  if (!size || *size > kMaxListedIndices)
    throw Unsupported("it has a step along an axis whose size is unknown or large");
  const auto picked = eval::apply(Op::Slice, {Tensor::list(counting(*size)), Tensor::list({start}), Tensor::list({end}),
                                              Tensor::list({0}), Tensor::list({step})});
  if (!picked) throw Unsupported("its bounds are invalid");
  return site.constant(*picked);
}

}  // namespace

void gather_from_front(Site& site) {
  if (Value* indices = positive_indices(site); indices != site.input(1)) site.set_input(1, indices);
  if (site.fact(site.input()).shape) positive_axes(site);
}

void scatter_to_elements(Site& site) { site.set_op(Op::ScatterElements); }

void elements_to_scatter(Site& site) {
  site.set_op(Op::Scatter);
  site.set_input(1, positive_indices(site));
  positive_axes(site);
}

void refuse_min_and_max(Site& site) {
  const std::string_view reduction = site.string_attribute("reduction");
  if (reduction == "min" || reduction == "max") throw site.not_in_target("it has no reduction \"{}\"", reduction);
}

void slice_bounds_to_inputs(Site& site) {
  site.attribute_to_input("starts", 1);
  site.attribute_to_input("ends", 2);
  site.attribute_to_input("axes", 3);
}

void slice_bounds_to_attributes(Site& site) {
  const auto starts = site.known_ints(site.input(1));
  const auto ends = site.known_ints(site.input(2));
  const size_t count = starts ? starts->size() : 0;
  const auto axes = site.input(3) ? site.known_ints(site.input(3)) : counting(static_cast<int64_t>(count));
  const auto steps = site.input(4) ? site.known_ints(site.input(4)) : Ints(count, 1);
  if (!starts || !ends || !axes || !steps) throw Unsupported("its bounds are not constant");
  if (ends->size() != count || axes->size() != count || steps->size() != count)
    throw Unsupported("its bounds are invalid");

  Value* data = site.input();
  Ints plain_starts = *starts;
  Ints plain_ends = *ends;
  for (size_t i = 0; i < count; ++i) {
    if ((*steps)[i] == 1) continue;
    Value* picked = picked_indices(site, (*starts)[i], (*ends)[i], (*axes)[i], (*steps)[i]);
    data = site.gather(data, picked, (*axes)[i]);
    plain_starts[i] = 0;
    plain_ends[i] = std::numeric_limits<int64_t>::max();
  }
  site.set_inputs({data});
  site.set_attribute("starts", plain_starts);
  site.set_attribute("ends", plain_ends);
  site.set_attribute("axes", *axes);
}

void slice_axes_from_front(Site& site) {
  if (!site.input(3) || !site.may_be_negative(site.input(3))) return;
  Value* axes = site.from_front(site.input(3), site.integer(site.rank(site.input())));
  axes = site.cast(axes, site.element(site.input(3)));
  site.set_input(3, site.folded(axes));
}

// By the text, a negative index selects nothing below opset 11, but ONNX Runtime and the reference count it from the
// end there too. So it is made positive, or else the depth, which selects nothing anywhere. The indices keep their type
// if it is wide enough, because runtimes have OneHot for few combinations of types.
void one_hot_from_front(Site& site) {
  using enum ElementType;
  if (site.int_attribute("axis") != -1) positive_axes(site);
  const ElementType given = site.element(site.input());
  if ((is_integer(given) && !is_signed_integer(given)) || !site.may_be_negative(site.input())) return;
  Value* indices = site.cast(site.input(), Int64);
  Value* depth = site.reshape(site.cast(site.input(1), Int64), {});
  indices = site.from_front(indices, depth);
  Value* negative = site.emit(Op::Less, {site.cast(indices, Float32), site.number(Float32, 0)});
  site.set_input(0, site.cast(site.where(negative, depth, indices), bit_width(given) >= 32 ? given : Int64));
}

}  // namespace onnxmill::opset
