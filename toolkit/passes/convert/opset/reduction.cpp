// The Reduce operators, ArgMax, ArgMin, TopK and CumSum.
#include <limits>

#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

// It still squares, or takes the logarithm.
Value* reduce_no_axis(Site& site) {
  Value* data = site.input();
  switch (site.node().op()) {
    case Op::ReduceL1:
    case Op::ReduceL2: return site.emit(Op::Abs, {data});
    case Op::ReduceSumSquare: return site.mul(data, data);
    case Op::ReduceLogSum:
      if (!is_floating(site.element(data))) throw site.not_in_target("it has no logarithm of integers");
      return site.emit(Op::Log, {data});
    default: return data;
  }
}

// Each axis is split in two, one of which has size 1: (size, 1) if it stays and (1, size) if it is reduced. The odd
// axes of that are the ones to reduce, whatever `axes` turns out to hold.
void reduce_over_run_time_axes(Site& site) {
  Value* data = site.input();
  Value* axes = site.input(1);
  const int64_t rank = site.rank(data);
  if (rank == 0) return site.replace(reduce_no_axis(site));
  const auto count = site.fact(axes).dim(0);
  const bool may_be_empty = !count || !proven_positive(*count);
  Value* reduced = mark_axes(site, axes, rank);
  if (may_be_empty && site.int_attribute("noop_with_empty_axes") == 0) {
    reduced = site.emit(Op::Or, {reduced, site.emit(Op::Equal, {site.emit(Op::Size, {axes}), site.integer(0)})});
  }

  Value* sizes = site.shape(data);
  Value* kept_sizes = site.where(reduced, site.integer(1), sizes);
  Value* reduced_sizes = site.where(reduced, sizes, site.integer(1));
  Ints alternating;
  Ints odd_axes;
  for (const int64_t axis : counting(rank)) {
    alternating.insert(alternating.end(), {axis, rank + axis});
    odd_axes.push_back((2 * axis) + 1);
  }
  Value* split =
      site.reshape_exactly(data, site.gather(site.concat({kept_sizes, reduced_sizes}), site.list(alternating)));
  Value* result = site.reduce(site.node().op(), split, odd_axes, false);
  if (site.int_attribute("keepdims") != 0) {
    site.replace(result);
  } else if (may_be_empty) {
    site.replace(site.reshape_exactly(result, site.emit(Op::Compress, {sizes, site.emit(Op::Not, {reduced})})));
  } else {
    site.replace(site.emit(Op::Squeeze, {result, axes}));
  }
}

}  // namespace

void axes_to_attribute(Site& site) {
  const auto axes = site.input(1) ? site.known_ints(site.input(1)) : Ints{};
  if (axes && axes->empty() && site.int_attribute("noop_with_empty_axes") != 0) {
    site.replace(reduce_no_axis(site));
  } else if (axes && axes->empty()) {
    site.set_input(1, nullptr);
  } else if ((!axes && site.int_attribute("noop_with_empty_axes") != 0) || !site.input_to_attribute(1, "axes")) {
    reduce_over_run_time_axes(site);
  }
  site.remove_attribute("noop_with_empty_axes");
}

// ReduceSum is the one that takes its axes as an input in opsets 13 to 17, so what is a sum goes through it.
void sum_axes_to_attribute(Site& site) {
  const Op op = site.node().op();
  // Narrower types could overflow in the terms, and integers have no Sqrt or Log.
  const ElementType type = site.fact(site.input()).element;
  const bool is_wide = type == ElementType::Float32 || type == ElementType::Float64;
  if (!is_wide || !site.input(1) || site.known_ints(site.input(1))) return axes_to_attribute(site);
  Value* terms = site.input();
  if (op == Op::ReduceL1) terms = site.emit(Op::Abs, {terms});
  if (op == Op::ReduceL2 || op == Op::ReduceSumSquare) terms = site.mul(terms, terms);
  const auto attributes = site.node().attributes();
  Value* sum = site.rewriter().emit(Op::ReduceSum, {terms, site.input(1)}, {attributes.begin(), attributes.end()});
  if (op == Op::ReduceL2) sum = site.emit(Op::Sqrt, {sum});
  if (op == Op::ReduceLogSum) sum = site.emit(Op::Log, {sum});
  site.replace(sum);
}

// The last index is the first one of the reversed data, counted from the other end.
void select_last_by_reversing(Site& site) {
  if (site.int_attribute("select_last_index") == 0) return;
  const int64_t axis = site.int_attribute("axis");
  Value* reversed =
      site.emit(Op::Slice, {site.input(), site.list({-1}), site.list({std::numeric_limits<int64_t>::min()}),
                            site.list({axis}), site.list({-1})});
  Value* first = site.emit_again({reversed}, {{"select_last_index", int64_t{0}}});
  site.replace(site.sub(site.sub(site.size(site.input(), axis), site.integer(1)), first));
}

void k_to_input(Site& site) {
  site.set_input(1, site.list({site.int_attribute("k")}));
  site.remove_attribute("k");
}

void k_to_attribute(Site& site) {
  const auto k = site.known_ints(site.input(1));
  if (!k || k->size() != 1) throw Unsupported("its k is not constant");
  site.set_attribute("k", k->front());
  site.set_input(1, nullptr);
}

void smallest_by_negating(Site& site) {
  // A sorted result is one of the orders that `sorted = 0` allows.
  site.remove_attribute("sorted");
  if (site.int_attribute("largest") != 0) return;
  const ElementType type = site.element(site.input());
  if (is_integer(type) && bit_width(type) > 32) throw site.not_in_target("it does not support {}", name_of(type));
  Value* data = is_integer(type) ? site.cast(site.input(), ElementType::Float64) : site.input();
  const Node& largest =
      site.rewriter().emit_like(site.node(), {site.emit(Op::Neg, {data}), site.input(1)}, {{"largest", int64_t{1}}});
  site.replace({site.cast(site.emit(Op::Neg, {largest.output()}), type), largest.output(1)});
}

}  // namespace onnxmill::opset
