#include "passes/weights/layer.h"

#include <algorithm>

#include "passes/weights/weight.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// A weight need not be constant for the bias beside it to change.
struct WeightShape {
  ElementType type;
  Ints dims;
  int64_t count;

  int64_t rank() const { return std::ssize(dims); }
};

struct Layer {
  ElementType type;
  int64_t axis;  ///< Of the channels in its input and its result, counted from the end.
  ChannelLayout outputs;
  std::optional<ChannelLayout> inputs;
};

std::optional<Layer> convolution(const Node& node, const WeightShape& weight) {
  const Ints& dims = weight.dims;
  const int64_t groups = schema::int_attribute(node, "group");
  if (dims.size() < 3 || groups < 1 || dims[0] % groups != 0) return std::nullopt;
  const ChannelLayout first{.per_group = dims[0], .inner = weight.count / dims[0]};
  const ChannelLayout second{groups, dims[0] / groups, dims[1], first.inner / dims[1]};
  const int64_t axis = 1 - weight.rank();
  return node.is(Op::Conv) ? Layer{weight.type, axis, first, second} : Layer{weight.type, axis, second, first};
}

std::optional<Layer> matrix_product(const Node& node, const WeightShape& weight) {
  if (weight.rank() < 2) return std::nullopt;
  const int64_t height = weight.dims[weight.rank() - 2];
  const int64_t width = weight.dims.back();
  const ChannelLayout rows{1, weight.count / (height * width), height, width};
  const ChannelLayout columns{1, weight.count / width, width, 1};
  Layer layer{weight.type, -1, columns, rows};
  if (schema::int_attribute(node, "transB") != 0) layer = {weight.type, -1, rows, columns};
  if (schema::int_attribute(node, "transA") != 0) layer.inputs.reset();
  return layer;
}

std::optional<Layer> normalization(const Node& node, const WeightShape& weight, Rewriter& rewriter) {
  const Fact& input = rewriter.fact(node.input(0));
  const bool is_last = node.is(Op::LayerNormalization) || node.is(Op::RMSNormalization);
  if (!is_last && input.rank() < 2) return std::nullopt;
  const int64_t axis = is_last ? -1 : 1 - input.rank().value_or(0);
  if (weight.rank() != 1 || (is_last && input.dim(-1) != Dim(weight.count))) return std::nullopt;
  return Layer{weight.type, axis, {.per_group = weight.count}, std::nullopt};
}

bool gives_statistics(const Node& node) {
  return std::ranges::any_of(node.outputs().subspan(1), [](const Value* output) { return output != nullptr; });
}

std::optional<Layer> match_layer(const Node& node, Rewriter& rewriter) {
  if (!has(node, Trait::SumsProducts | Trait::Normalizes) || gives_statistics(node)) return std::nullopt;
  const Fact& fact = rewriter.fact(node.input(1));
  const auto dims = fact.static_shape();
  const WeightShape weight{fact.element, dims.value_or(Ints()), dims.and_then(element_count).value_or(0)};
  if (!is_floating(weight.type) || weight.count == 0) return std::nullopt;
  switch (node.op()) {
    case Op::Conv:
    case Op::ConvTranspose: return convolution(node, weight);
    case Op::Gemm:
    case Op::MatMul: return matrix_product(node, weight);
    case Op::BatchNormalization:
      return is_inference_batch_norm(node) ? normalization(node, weight, rewriter) : std::nullopt;
    // Before opset 21 its weight is per group.
    case Op::GroupNormalization: return node.opset() >= 21 ? normalization(node, weight, rewriter) : std::nullopt;
    case Op::InstanceNormalization:
    case Op::LayerNormalization:
    case Op::RMSNormalization: return normalization(node, weight, rewriter);
    default: return std::nullopt;
  }
}

/// The layer's bias, or zeros, with `map` applied.
std::optional<Tensor> mapped_bias(const Node& node, const Layer& layer, const ChannelMap& map) {
  const int64_t channels = layer.outputs.channels();
  const auto old = node.input(2) ? as_shift(node.input(2)) : ChannelMap{-1, {1}, {0}};
  if (!old || !old->fits(-1, channels)) return std::nullopt;
  const double beta = node.is(Op::Gemm) ? schema::float_attribute(node, "beta") : 1;
  std::vector<double> bias(channels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    bias[channel] = (beta * old->shift_at(channel) * map.scale_at(channel)) + map.shift_at(channel);
  }
  return channel_tensor(layer.type, bias);
}

std::optional<Tensor> scaled_weight(const Node& node, ChannelLayout layout, const ChannelMap& map, Rewriter& rewriter) {
  const auto weight = replaceable_weight(node.input(1));
  if (!weight) return rewriter.decline("the weight is not constant, or is large and shared");
  if (auto scaled = scale_weight(*weight, layout, map.scale)) return scaled;
  return rewriter.decline(kOutOfRange);
}

}  // namespace

Value* emit_with_mapped_output(Node& layer, const ChannelMap& map, Rewriter& rewriter) {
  const auto found = match_layer(layer, rewriter);
  if (!found) return nullptr;
  if (reads_dequantized(layer)) return rewriter.decline(kQuantizedGroup);
  if (!map.fits(found->axis, found->outputs.channels())) return rewriter.decline(kOtherAxis);
  if (map.shifts() && (layer.is(Op::RMSNormalization) || (layer.is(Op::MatMul) && !map.scales())))
    return rewriter.decline("the layer has no bias");
  // Its shift stays a node of its own, and cannot cancel what has overflowed by then.
  if (layer.is(Op::MatMul) && map.shifts() && map.may_overflow(found->type)) return rewriter.decline(kOutOfRange);

  const bool has_bias = layer.input(2) || map.shifts();
  const auto bias = has_bias ? mapped_bias(layer, *found, map) : std::nullopt;
  if (has_bias && !bias) return rewriter.decline("the bias is not a constant vector, or would overflow");
  const auto weight = map.scales() ? scaled_weight(layer, found->outputs, map, rewriter) : std::nullopt;
  if (map.scales() && !weight) return nullptr;

  rewriter.insert_before(layer);
  std::vector inputs(std::from_range, layer.inputs());
  const std::string& weight_name = layer.input(1)->name;
  if (weight) inputs[1] = rewriter.constant(*weight, weight_name);
  if (!bias) return emit_copy(layer, inputs, rewriter).output();

  Value* new_bias = rewriter.constant(*bias, layer.input(2) ? layer.input(2)->name : weight_name + "_bias");
  if (layer.is(Op::MatMul)) return rewriter.emit(Op::Add, {emit_copy(layer, inputs, rewriter).output(), new_bias});
  inputs.resize(std::max<size_t>(inputs.size(), 3));
  inputs[2] = new_bias;
  Node& copy = emit_copy(layer, inputs, rewriter);
  if (copy.is(Op::Gemm) && copy.attribute("beta")) rewriter.remove_attribute(copy, "beta");
  return copy.output();
}

Value* emit_with_scaled_input(Node& layer, const ChannelArithmetic& scaling, Rewriter& rewriter) {
  const auto found = match_layer(layer, rewriter);
  if (!found || !found->inputs) return nullptr;
  if (!scaling.map.fits(found->axis, found->inputs->channels())) return rewriter.decline(kOtherAxis);
  if (scaling.map.shifts() || !keeps_shape(scaling, rewriter)) return nullptr;
  const auto weight = scaled_weight(layer, *found->inputs, scaling.map, rewriter);
  if (!weight) return nullptr;

  rewriter.insert_before(layer);
  std::vector inputs(std::from_range, layer.inputs());
  inputs[0] = scaling.input;
  inputs[1] = rewriter.constant(*weight, layer.input(1)->name);
  return emit_copy(layer, inputs, rewriter).output();
}

Node& emit_copy(Node& node, const std::vector<Value*>& inputs, Rewriter& rewriter) {
  rewriter.insert_before(node);
  return rewriter.emit_like(node, inputs);
}

bool is_inference_batch_norm(const Node& node) {
  // Before opset 14 it is the number of outputs that selects training.
  return node.outputs().size() == 1 && schema::int_attribute(node, "training_mode") == 0 &&
         schema::int_attribute(node, "spatial", 1) == 1;
}

}  // namespace onnxmill::passes
