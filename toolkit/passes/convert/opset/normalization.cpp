// The Softmax family and the normalizations.
#include <algorithm>

#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

// The axes from `first` on whose size may be other than 1.
Ints wide_axes_from(const Site& site, int64_t first) {
  Ints axes = counting(site.rank(site.input()));
  std::erase_if(axes, [&](int64_t axis) { return axis < first || site.known_size(site.input(), axis) == 1; });
  return axes;
}

// Up to opset 12 these work on all the axes from `axis` on, as if they were one.
void softmax_over_one_axis(Site& site) {
  const int64_t axis = site.int_attribute("axis");
  if (axis == -1) return;
  if (site.fact(site.input()).shape) {
    const int64_t first = site.positive_axis(site.input(), axis);
    if (const Ints wide = wide_axes_from(site, first); wide.size() <= 1) {
      site.set_attribute("axis", wide.empty() ? first : wide.front());
      return;
    }
  }
  Value* rows =
      site.emit(site.node().op(), {site.emit(Op::Flatten, {site.input()}, {"axis", axis})}, {"axis", int64_t{-1}});
  site.replace(site.reshape_exactly(rows, site.shape(site.input())));
}

void softmax_over_last_axes(Site& site) {
  int64_t axis = site.int_attribute("axis");
  if (axis != -1) axis = site.positive_axis(site.input(), axis);
  if (axis == -1 || wide_axes_from(site, axis + 1).empty()) {
    site.set_attribute("axis", axis);
    return;
  }
  Ints swap = counting(site.rank(site.input()));
  std::swap(swap[static_cast<size_t>(axis)], swap.back());
  site.replace(site.transpose(site.emit(site.node().op(), {site.transpose(site.input(), swap)}), swap));
}

// With `spatial = 0` each position has parameters of its own, which makes it a channel.
void flatten_positions(Site& site) {
  if (site.int_attribute("spatial") != 0) return;
  site.keep_outputs(1);
  if (site.node().outputs().size() > 1) throw Refusal("it is training with spatial = 0");
  Values inputs = {site.emit(Op::Flatten, {site.input()})};
  for (Value* parameter : site.node().inputs().subspan(1))
    inputs.push_back(site.emit(Op::Reshape, {parameter, site.list({-1})}));
  Value* flat = site.emit_copy(inputs, {{"spatial", int64_t{1}}}).output();
  site.replace(site.emit(Op::Reshape, {flat, site.shape(site.input())}));
}

// Training used to follow from having more than one output.
void state_training_mode(Site& site) {
  const auto outputs = site.node().outputs();
  if (outputs.size() == 1) return;
  if (std::ranges::none_of(outputs.subspan(1), std::identity())) {
    site.keep_outputs(1);
    return;
  }
  site.keep_outputs(3);
  site.set_attribute("training_mode", int64_t{1});
  site.finish_with([](const Builder& builder, Node& node) {
    const Node& copy = builder.rewriter().emit_node(node.op(), {node.inputs().begin(), node.inputs().end()},
                                                    {node.attributes().begin(), node.attributes().end()}, 3);
    return Values(copy.outputs().begin(), copy.outputs().end());
  });
}

// Shapes a list with an entry per channel to broadcast against a tensor of `rank`.
Value* per_channel(const Site& site, Value* list, int64_t rank) {
  Ints trailing = counting(rank - 1);
  if (!trailing.empty()) trailing.erase(trailing.begin());
  return site.unsqueeze(list, trailing);
}

// The older training outputs are defined too loosely to rely on.
void spell_out_training(Site& site) {
  if (site.int_attribute("training_mode") == 0) {
    site.keep_outputs(1);
    return;
  }
  const ElementType type = site.element(site.input());
  const ElementType wide = type == ElementType::Float64 ? type : ElementType::Float32;
  const int64_t rank = site.rank(site.input());
  Ints axes = counting(rank);
  std::erase(axes, 1);
  const auto operand = [&](size_t index) { return site.cast(site.input(index), wide); };
  Value* data = operand(0);
  Value* mean = site.reduce(Op::ReduceMean, data, axes, false);
  Value* deviation = site.sub(data, per_channel(site, mean, rank));
  Value* variance = site.reduce(Op::ReduceMean, site.mul(deviation, deviation), axes, false);
  Value* spread = site.emit(Op::Sqrt, {site.add(variance, site.number(wide, site.float_attribute("epsilon")))});
  Value* scaled = site.mul(deviation, per_channel(site, site.div(operand(1), spread), rank));
  const double momentum = site.float_attribute("momentum");
  const auto running = [&](size_t index, Value* current) {
    Value* kept = site.mul(operand(index), site.number(wide, momentum));
    return site.cast(site.add(kept, site.mul(current, site.number(wide, 1 - momentum))),
                     site.element(site.input(index)));
  };
  site.replace(
      {site.cast(site.add(scaled, per_channel(site, operand(2), rank)), type), running(3, mean), running(4, variance)});
}

ElementType stash_type(const Site& site) {
  const auto stash = element_type_from(site.int_attribute("stash_type", 1));
  if (!stash || !is_floating(*stash)) throw Refusal("its stash_type is not a floating-point type");
  return *stash;
}

// The type to compute in. Runtimes do not narrow doubles, whatever `stash_type` says.
ElementType working_type(const Site& site) {
  return site.element(site.input()) == ElementType::Float64 ? ElementType::Float64 : stash_type(site);
}

// The axes from `axis` on. A negative one needs no rank.
Ints normalized_axes(const Site& site) {
  constexpr int64_t kMaxRank = 1024;
  int64_t first = site.int_attribute("axis");
  if (first >= 0 || site.fact(site.input()).shape)
    first = site.positive_axis(site.input(), first) - site.rank(site.input());
  if (first < -kMaxRank) throw Refusal("its axis is {}", first);
  Ints axes = counting(-first);
  for (int64_t& axis : axes) axis += first;
  return axes;
}

// The root of the mean square, in the spelling that runtimes fuse again.
Value* root_mean_square(const Site& site, Value* value, const Ints& axes) {
  const ElementType type = working_type(site);
  // But an RMSNormalization of a difference must not pass for a LayerNormalization, whose kernel may be less precise.
  const bool may_mislead = site.node().is(Op::RMSNormalization) && value->producer() && value->producer()->is(Op::Sub);
  Value* square = may_mislead ? site.mul(value, value) : site.emit(Op::Pow, {value, site.number(type, 2)});
  Value* mean = site.reduce(Op::ReduceMean, square, axes);
  return site.emit(Op::Sqrt, {site.add(mean, site.number(type, site.float_attribute("epsilon")))});
}

// The standard's definition takes the variance as E[x²] - E[x]², which cancels badly, and cannot broadcast its scale.
void expand_layer_normalization(Site& site) {
  const Ints axes = normalized_axes(site);
  Value* data = site.cast(site.input(), working_type(site));
  Value* mean = site.reduce(Op::ReduceMean, data, axes);
  Value* deviation = site.sub(data, mean);
  Value* spread = root_mean_square(site, deviation, axes);
  Value* result = site.mul(site.cast(site.div(deviation, spread), site.element(site.input())), site.input(1));
  if (site.input(2)) result = site.add(result, site.input(2));
  site.replace(
      {result, site.cast(mean, stash_type(site)), site.cast(site.emit(Op::Reciprocal, {spread}), stash_type(site))});
}

void expand_rms_normalization(Site& site) {
  Value* data = site.cast(site.input(), working_type(site));
  Value* normalized = site.div(data, root_mean_square(site, data, normalized_axes(site)));
  site.replace(site.mul(site.cast(normalized, site.element(site.input(1))), site.input(1)));
}

// A scale or bias with an entry per group, repeated for each channel of the group.
Value* for_each_channel(const Site& site, Value* parameter) {
  const int64_t groups = site.int_attribute("num_groups");
  if (groups < 1) throw Refusal("it has {} groups", groups);
  Value* channels = site.size(site.input(), 1);
  Value* repeated = site.gather(parameter, site.div(site.iota(channels), site.div(channels, site.integer(groups))));
  return site.folded(repeated);
}

void parameters_per_channel(Site& site) {
  for (const size_t index : {size_t{1}, size_t{2}}) site.set_input(index, for_each_channel(site, site.input(index)));
}

// Also on the way to opsets 18 to 20, whose version of the operator is deprecated: the checker refuses it.
void expand_group_normalization(Site& site) {
  const int64_t groups = site.int_attribute("num_groups");
  if (groups < 1) throw Refusal("it has {} groups", groups);
  const int64_t rank = site.rank(site.input());
  const ElementType type = working_type(site);
  Value* data = site.cast(site.input(), type);

  // Each group becomes one channel of an InstanceNormalization.
  Value* sizes = site.emit(Op::Shape, {data}, {"start", int64_t{1}});
  Value* length = site.div(site.reduce(Op::ReduceProd, sizes, {0}), site.integer(groups));
  const auto known_length = site.known_ints(length);
  Value* grouped = known_length && known_length->front() > 0
                       ? site.emit(Op::Reshape, {data, site.list({0, groups, known_length->front()})})
                       : site.reshape_exactly(
                             data, site.concat({site.unsqueeze(site.size(data, 0), {0}), site.list({groups}), length}));
  const auto filled = [&](double number) {
    Value* list = site.emit(Op::Expand, {site.number(type, number), site.list({groups})});
    return site.folded(list);
  };
  Value* normalized = site.emit(Op::InstanceNormalization, {grouped, filled(1), filled(0)},
                                {"epsilon", site.float_attribute("epsilon")});
  normalized = site.cast(site.reshape_exactly(normalized, site.shape(site.input())), site.element(site.input()));

  const auto parameter = [&](size_t index) {
    return per_channel(site, site.from() < 21 ? for_each_channel(site, site.input(index)) : site.input(index), rank);
  };
  Value* scaled = site.mul(normalized, parameter(1));
  site.replace(site.add(scaled, parameter(2)));
}

constexpr Change kNormalizationChanges[] = {
    {Op::BatchNormalization, 9, flatten_positions, as_is},
    {Op::Hardmax, 11, as_is, positive_axes},
    {Op::LogSoftmax, 11, as_is, positive_axes},
    {Op::Softmax, 11, as_is, positive_axes},
    {Op::Hardmax, 13, softmax_over_one_axis, softmax_over_last_axes},
    {Op::LogSoftmax, 13, softmax_over_one_axis, softmax_over_last_axes},
    {Op::Softmax, 13, softmax_over_one_axis, softmax_over_last_axes},
    {Op::BatchNormalization, 14, state_training_mode, spell_out_training},
    {Op::GroupNormalization, 21, parameters_per_channel, expand_group_normalization},
};

constexpr Expansion kNormalizationExpansions[] = {
    {Op::GroupNormalization, expand_group_normalization},
    {Op::LayerNormalization, expand_layer_normalization},
    {Op::RMSNormalization, expand_rms_normalization},
};

}  // namespace

Family normalization_adapters() { return {kNormalizationChanges, kNormalizationExpansions}; }

}  // namespace onnxmill::opset
