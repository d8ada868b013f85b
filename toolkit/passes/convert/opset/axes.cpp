// Operators whose axes became negative in opset 11, or became inputs in 13 and 20.
#include <algorithm>

#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

// Unsqueeze and OneHot count in the output's axes, and Flatten may name the position past the last.
int64_t from_front(Site& site, int64_t axis, size_t axis_count) {
  if (axis >= 0) return axis;
  const bool adds_axes = site.node().is(Op::Unsqueeze) || site.node().is(Op::OneHot);
  if (adds_axes) return axis + site.rank(site.input()) + static_cast<int64_t>(axis_count);
  const auto inputs = site.node().inputs();
  const auto ranked = std::ranges::find_if(inputs, [&](const Value* input) { return input && site.fact(input).shape; });
  return site.positive_axis(site.node().is(Op::Concat) && ranked != inputs.end() ? *ranked : site.input(), axis);
}

}  // namespace

void squeeze_axes_to_attribute(Site& site) {
  if (site.input_to_attribute(1, "axes")) return;
  Value* stays = site.emit(Op::Not, {mark_axes(site, site.input(1), site.rank(site.input()))});
  site.replace(site.reshape_exactly(site.input(), site.emit(Op::Compress, {site.shape(site.input()), stays})));
}

void unsqueeze_axes_to_attribute(Site& site) {
  if (site.input_to_attribute(1, "axes")) return;
  const auto added = site.known_size(site.input(1), 0);
  if (!added) throw Unsupported("the number of its axes is unknown");
  const int64_t rank = site.rank(site.input()) + static_cast<int64_t>(listable(*added));
  // Each old axis picks its size by its place among the old ones, and each new axis picks the 1 ahead of them.
  Value* old = site.indicator(site.emit(Op::Not, {mark_axes(site, site.input(1), rank)}));
  Value* picks = site.mul(site.emit(Op::CumSum, {old, site.integer(0)}), old);
  Value* sizes = site.concat({site.list({1}), site.shape(site.input())});
  site.replace(site.reshape_exactly(site.input(), site.gather(sizes, picks)));
}

void split_to_input(Site& site) { site.attribute_to_input("split", 1); }

void split_to_attribute(Site& site) {
  if (site.input_to_attribute(1, "split")) return;
  Value* axes = site.list({site.int_attribute("axis")});
  Value* start = site.list({0});
  Values parts;
  for (const int64_t i : counting(std::ssize(site.node().outputs()))) {
    Value* end = site.add(start, site.gather(site.input(1), site.list({i})));
    parts.push_back(site.emit(Op::Slice, {site.input(), start, end, axes}));
    start = end;
  }
  site.replace(std::move(parts));
}

void count_split_outputs(Site& site) {
  if (!site.input(1)) site.set_attribute("num_outputs", int64_t{std::ssize(site.node().outputs())});
}

// With `num_outputs` the last part may be smaller; without it all must be equal.
void spell_out_split_sizes(Site& site) {
  site.remove_attribute("num_outputs");
  if (site.input(1)) return;
  const int64_t count = std::ssize(site.node().outputs());
  const int64_t axis = site.int_attribute("axis");
  const auto dim = site.fact(site.input()).dim(axis);
  if (count == 1 || (dim && divide_exactly(*dim, count))) return;
  if (const auto total = site.known_size(site.input(), axis)) {
    const int64_t part = (*total / count) + 1;  // It does not divide.
    Ints sizes = counting(count);
    for (int64_t& size : sizes) size = std::clamp<int64_t>(*total - (size * part), 0, part);
    site.set_input(1, site.list(sizes));
    return;
  }
  Value* total = site.unsqueeze(site.size(site.input(), axis), {0});
  Value* part = site.div(site.add(total, site.integer(count - 1)), site.integer(count));
  Values sizes(static_cast<size_t>(count), part);
  sizes.back() = site.sub(total, site.mul(part, site.integer(count - 1)));
  site.set_input(1, site.concat(sizes));
}

// The default goes from 1 to -2, so an absent axis has to be spelled out in both directions.
void dft_axis_to_input(Site& site) {
  if (site.node().attribute("axis")) {
    site.attribute_to_input("axis", 2);
  } else {
    site.set_input(2, site.integer(1));
  }
}

void dft_axis_to_attribute(Site& site) {
  const auto axis = site.input(2) ? site.known_ints(site.input(2)) : Ints{-2};
  if (!axis || axis->size() != 1) throw Unsupported("its axis is not constant");
  const bool has_rank = site.fact(site.input()).shape.has_value();
  site.set_attribute("axis", has_rank ? site.positive_axis(site.input(), axis->front()) : axis->front());
  site.set_input(2, nullptr);
}

void positive_axes(Site& site) {
  if (site.node().attribute("axis")) {
    if (const int64_t axis = site.int_attribute("axis"); axis < 0)
      site.set_attribute("axis", from_front(site, axis, 1));
  }
  auto axes = site.ints_attribute("axes");
  if (!axes || std::ranges::none_of(*axes, [](int64_t axis) { return axis < 0; })) return;
  for (int64_t& axis : *axes) axis = from_front(site, axis, axes->size());
  std::ranges::sort(*axes);
  site.set_attribute("axes", std::move(*axes));
}

Value* mark_axes(Site& site, Value* axes, int64_t rank) {
  // A 0 ahead of the axes, which are counted from 1 for this, keeps the reduction from being empty.
  Value* named = site.concat({site.list({0}), site.add(site.from_front(axes, site.integer(rank)), site.integer(1))});
  const Ints all = counting(rank, 1);
  Value* matches = site.cast(site.emit(Op::Equal, {site.unsqueeze(named, {1}), site.list(all)}), ElementType::Float32);
  return site.cast(site.reduce(Op::ReduceMax, matches, {0}, false), ElementType::Bool);
}

}  // namespace onnxmill::opset
