// The normalizations.
#include "passes/lower/lowerings.h"
#include "schema/attributes.h"

namespace onnxmill::lower {
namespace {

ElementType stash_type(const Node& node) {
  const auto stash = element_type_from(schema::int_attribute(node, "stash_type", 1));
  if (!stash || !is_floating(*stash)) throw Unsupported("its stash_type is not a floating-point type");
  return *stash;
}

// The type to compute in. Runtimes do not narrow doubles, whatever `stash_type` says.
ElementType working_type(Builder& build, const Node& node) {
  return build.element(node.input(0)) == ElementType::Float64 ? ElementType::Float64 : stash_type(node);
}

// The axes from `axis` on. A negative one needs no rank.
Ints normalized_axes(Builder& build, const Node& node) {
  constexpr int64_t kMaxRank = 1024;
  int64_t first = schema::int_attribute(node, "axis");
  if (first >= 0 || build.fact(node.input(0)).shape)
    first = build.positive_axis(node.input(0), first) - build.rank(node.input(0));
  if (first < -kMaxRank) throw Unsupported("its axis is {}", first);
  return counting(-first, first);
}

bool centres(const Node& node) { return node.is(Op::LayerNormalization) || node.is(Op::OrtLayerNormalization); }

// The root of the mean square, in the spelling that runtimes fuse again.
Value* root_mean_square(Builder& build, const Node& node, Value* value, const Ints& axes) {
  const ElementType type = working_type(build, node);
  // But an RMSNormalization of a difference must not pass for a LayerNormalization, whose kernel may be less precise.
  const bool may_mislead = !centres(node) && value->producer() && value->producer()->is(Op::Sub);
  Value* square = may_mislead ? build.mul(value, value) : build.emit(Op::Pow, {value, build.number(type, 2)});
  Value* mean = build.reduce(Op::ReduceMean, square, axes);
  return build.emit(Op::Sqrt, {build.add(mean, build.number(type, schema::float_attribute(node, "epsilon")))});
}

}  // namespace

// The standard's definition takes the variance as E[x²] - E[x]², which cancels badly, and cannot broadcast its scale.
Values layer_normalization(Builder& build, const Node& node) {
  const Ints axes = normalized_axes(build, node);
  Value* data = build.cast(node.input(0), working_type(build, node));
  Value* mean = build.reduce(Op::ReduceMean, data, axes);
  Value* deviation = build.sub(data, mean);
  Value* spread = root_mean_square(build, node, deviation, axes);
  Value* result = build.mul(build.cast(build.div(deviation, spread), build.element(node.input(0))), node.input(1));
  if (node.input(2)) result = build.add(result, node.input(2));
  return {result, build.cast(mean, stash_type(node)),
          build.cast(build.emit(Op::Reciprocal, {spread}), stash_type(node))};
}

Values rms_normalization(Builder& build, const Node& node) {
  Value* data = build.cast(node.input(0), working_type(build, node));
  Value* normalized = build.div(data, root_mean_square(build, node, data, normalized_axes(build, node)));
  return {build.mul(build.cast(normalized, build.element(node.input(1))), node.input(1))};
}

Value* normalized_last_axis(Builder& build, Value* x, Value* scale, Value* shift, float epsilon, bool centres) {
  const Op standard = centres ? Op::LayerNormalization : Op::RMSNormalization;
  const Op op = build.rewriter().opset() >= (centres ? 17 : 23) ? standard
                : centres                                       ? Op::OrtLayerNormalization
                                                                : Op::OrtSimplifiedLayerNormalization;
  Node& node = build.rewriter().emit_node(op, {x, scale, shift}, {{"epsilon", epsilon}}, 1);
  if (op == standard) return node.output();
  return (centres ? layer_normalization : rms_normalization)(build, node).front();
}

Value* for_each_channel(Builder& build, const Node& node, Value* parameter) {
  const int64_t groups = schema::int_attribute(node, "num_groups");
  if (groups < 1) throw Unsupported("it has {} groups", groups);
  Value* channels = build.size(node.input(0), 1);
  Value* repeated =
      build.gather(parameter, build.div(build.iota(channels), build.div(channels, build.integer(groups))));
  return build.folded(repeated);
}

Values group_normalization(Builder& build, const Node& node) {
  const int64_t groups = schema::int_attribute(node, "num_groups");
  if (groups < 1) throw Unsupported("it has {} groups", groups);
  const int64_t rank = build.rank(node.input(0));
  const ElementType type = working_type(build, node);
  Value* data = build.cast(node.input(0), type);

  // Each group becomes one channel of an InstanceNormalization.
  Value* sizes = build.emit(Op::Shape, {data}, {{"start", int64_t{1}}});
  Value* length = build.div(build.reduce(Op::ReduceProd, sizes, {0}), build.integer(groups));
  const auto known_length = build.known_ints(length);
  Value* grouped =
      known_length && known_length->front() > 0
          ? build.reshape(data, {0, groups, known_length->front()})
          : build.reshape_exactly(
                data, build.concat({build.unsqueeze(build.size(data, 0), {0}), build.list({groups}), length}));
  const auto filled = [&](double number) {
    return build.folded(build.emit(Op::Expand, {build.number(type, number), build.list({groups})}));
  };
  Value* normalized = build.emit(Op::InstanceNormalization, {grouped, filled(1), filled(0)},
                                 {{"epsilon", schema::float_attribute(node, "epsilon")}});
  normalized = build.cast(build.reshape_exactly(normalized, build.shape(node.input(0))), build.element(node.input(0)));

  const auto parameter = [&](size_t index) {
    return build.append_axes(node.opset() < 21 ? for_each_channel(build, node, node.input(index)) : node.input(index),
                             rank - 2);
  };
  Value* scaled = build.mul(normalized, parameter(1));
  return {build.add(scaled, parameter(2))};
}

}  // namespace onnxmill::lower
