// The Softmax family and the normalizations.
#include <algorithm>

#include "passes/convert/opset/adapters.h"
#include "passes/lower/lowerings.h"

namespace onnxmill::opset {
namespace {

// The axes from `first` on whose size may be other than 1.
Ints wide_axes_from(Site& site, int64_t first) {
  Ints axes = counting(site.rank(site.input()));
  std::erase_if(axes, [&](int64_t axis) { return axis < first || site.known_size(site.input(), axis) == 1; });
  return axes;
}

}  // namespace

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
      site.emit(site.node().op(), {site.emit(Op::Flatten, {site.input()}, {{"axis", axis}})}, {{"axis", int64_t{-1}}});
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
  if (site.node().outputs().size() > 1) throw Unsupported("it is in training mode and has spatial = 0");
  Values inputs = {site.emit(Op::Flatten, {site.input()})};
  for (Value* parameter : site.node().inputs().subspan(1)) inputs.push_back(site.reshape(parameter, {-1}));
  Value* flat = site.emit_again(inputs, {{"spatial", int64_t{1}}});
  site.replace(site.emit(Op::Reshape, {flat, site.shape(site.input())}));
}

// Training used to follow from having more than one output.
void state_training_mode(Site& site) {
  const auto outputs = site.node().outputs();
  if (outputs.size() == 1) return;
  if (std::ranges::none_of(outputs.subspan(1), std::identity())) return site.keep_outputs(1);
  site.keep_outputs(3);
  site.set_attribute("training_mode", int64_t{1});
  site.finish_with([](Builder& builder, Node& node) {
    const Node& copy = builder.rewriter().emit_node(node.op(), {std::from_range, node.inputs()},
                                                    {std::from_range, node.attributes()}, 3);
    return Values(std::from_range, copy.outputs());
  });
}

// The older training outputs are defined too loosely to rely on.
void spell_out_training(Site& site) {
  if (site.int_attribute("training_mode") == 0) return site.keep_outputs(1);
  const ElementType type = site.element(site.input());
  const ElementType wide = type == ElementType::Float64 ? type : ElementType::Float32;
  const int64_t rank = site.rank(site.input());
  Ints axes = counting(rank);
  std::erase(axes, 1);
  const auto operand = [&](size_t index) { return site.cast(site.input(index), wide); };
  Value* data = operand(0);
  Value* mean = site.reduce(Op::ReduceMean, data, axes, false);
  Value* deviation = site.sub(data, site.append_axes(mean, rank - 2));
  Value* variance = site.reduce(Op::ReduceMean, site.mul(deviation, deviation), axes, false);
  Value* spread = site.emit(Op::Sqrt, {site.add(variance, site.number(wide, site.float_attribute("epsilon")))});
  Value* scaled = site.mul(deviation, site.append_axes(site.div(operand(1), spread), rank - 2));
  const double momentum = site.float_attribute("momentum");
  const auto running = [&](size_t index, Value* current) {
    Value* kept = site.mul(operand(index), site.number(wide, momentum));
    return site.cast(site.add(kept, site.mul(current, site.number(wide, 1 - momentum))),
                     site.element(site.input(index)));
  };
  site.replace({site.cast(site.add(scaled, site.append_axes(operand(2), rank - 2)), type), running(3, mean),
                running(4, variance)});
}

void parameters_per_channel(Site& site) {
  for (const size_t index : {size_t{1}, size_t{2}})
    site.set_input(index, lower::for_each_channel(site, site.node(), site.input(index)));
}

}  // namespace onnxmill::opset
