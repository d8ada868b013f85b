#include "passes/quantize/static_form.h"

#include <algorithm>
#include <cmath>

#include "analysis/constants.h"
#include "ir/numbers.h"
#include "passes/quantize/dynamic_form.h"
#include "passes/quantize/integer_regions.h"

namespace onnxmill::quantization {
namespace {

/// How a value is held as uint8.
struct Grid {
  float scale;
  uint8_t zero_point;
};

Grid grid_of(const Activation& activation) {
  const float low = std::min(std::ranges::min(activation.low), 0.0F);
  const float high = std::max(std::ranges::max(activation.high), 0.0F);
  const float scale = std::max((high - low) / 255, 0x1p-40F);
  return {scale, static_cast<uint8_t>(std::clamp(std::nearbyint(-low / scale), 0.0F, 255.0F))};
}

/// What rounding the weight adds to each output channel on average. Inputs after a Relu are far from zero, so this is
/// most of the error, and the bias can take it away.
std::vector<double> mean_errors(const Weight& weight, const Quantized& rounded, const Activation& input) {
  const auto integers = rounded.integers.elements<int8_t>();
  const auto scales = rounded.scales.elements<float>();
  const int64_t group_inputs = weight.tensor.dims()[1];
  const int64_t window = weight.depth() / group_inputs;
  const int64_t group_outputs = std::max<int64_t>(weight.channel_count() * group_inputs / std::ssize(input.mean), 1);
  std::vector<double> errors(weight.channel_count());
  for_each_row(weight.matrix(), [&](int64_t row, std::span<const float> exact) {
    const int64_t first_input = row / group_outputs * group_inputs;
    for (int64_t index = 0; index < std::ssize(exact); ++index) {
      const float error = (static_cast<float>(integers[(row * weight.depth()) + index]) * scales[row]) - exact[index];
      errors[row] += error * input.mean[(first_input + (index / window)) % input.mean.size()];
    }
  });
  return errors;
}

class RegionEmitter {
 public:
  RegionEmitter(const Activations& activations, Rewriter& rewriter) : activations_(activations), rewriter_(rewriter) {}

  /// Call for the nodes in order.
  void emit_unit(Node& node, const IntegerConvolution* convolution) {
    rewriter_.insert_before(node);
    std::vector inputs(std::from_range, node.inputs());
    const size_t operands = integer_operands(node).size();
    for (size_t slot = 0; slot < operands; ++slot) inputs[slot] = dequantized(integers_of(inputs[slot], node));
    if (convolution) {
      const std::string& name = node.input(1)->name;
      const Tensor integers = convolution->weight.integers.reshaped(constant_of(node.input(1))->dims());
      inputs.resize(3);
      inputs[1] = dequantized(integers, convolution->weight.scales, name);
      inputs[2] = dequantized(convolution->bias, convolution->bias_scales, name + "_bias");
    }
    Value* result = result_of(node);
    const Grid grid = grid_of(*activations_.find(result));
    rewriter_.set_inputs(node, inputs);
    rewriter_.insert_after(*result->producer());
    results_.emplace_back(result, integers_[{result->id(), &node.graph()}] = quantized(result, grid));
  }

  /// The other readers get the rounded result too, as a runtime fuses a unit only if nothing sees inside it.
  void finish() {
    for (const auto& [result, integers] : results_) {
      Node& quantize = *integers.codes->producer();
      if (result->only_user()) continue;
      rewriter_.insert_after(quantize);
      rewriter_.replace(result, dequantized(integers));
      rewriter_.set_input(quantize, 0, result);
    }
  }

 private:
  struct Integers {
    Value* codes;
    Grid grid;
  };

  Value* emit(Op op, Value* input, Grid grid) {
    return rewriter_.emit(op, {input, rewriter_.constant(Tensor::scalar(grid.scale), "scale"),
                               rewriter_.constant(Tensor::scalar(grid.zero_point), "zero_point")});
  }

  Integers quantized(Value* value, Grid grid) { return {emit(Op::QuantizeLinear, value, grid), grid}; }
  Value* dequantized(const Integers& integers) { return emit(Op::DequantizeLinear, integers.codes, integers.grid); }

  Value* dequantized(const Tensor& integers, const Tensor& scales, const std::string& name) {
    const Tensor zeros = tensor_of_ints(integers.type(), scales.dims(), Ints(scales.count()));
    return rewriter_.emit(
        Op::DequantizeLinear,
        {rewriter_.constant(integers, name + "_quantized"), rewriter_.constant(scales, name + "_scale"),
         rewriter_.constant(zeros, name + "_zero_point")},
        {{"axis", int64_t{0}}});
  }

  Integers integers_of(Value* value, const Node& reader) {
    const auto [entry, is_new] = integers_.try_emplace({value->id(), &reader.graph()});
    if (is_new) entry->second = quantized(value, grid_of(*activations_.find(value)));
    return entry->second;
  }

  const Activations& activations_;
  Rewriter& rewriter_;
  std::map<std::pair<uint32_t, const Graph*>, Integers> integers_;
  std::vector<std::pair<Value*, Integers>> results_;
};

}  // namespace

std::optional<IntegerConvolution> round_convolution(const Weight& weight, const Activation& input) {
  const float input_scale = grid_of(input).scale;
  std::vector<double> bias = constant_of(weight.layers.front().node->input(2))
                                 .and_then(to_doubles)
                                 .value_or(std::vector<double>(weight.channel_count()));
  // A channel that has died has tiny weights, in whose steps its bias would overflow.
  std::vector<float> least_scales;
  least_scales.reserve(bias.size());
  for (const double number : bias) {
    least_scales.push_back(std::max(static_cast<float>(std::abs(number) / input_scale * 0x1p-29), 0x1p-60F));
  }
  if (!std::ranges::all_of(least_scales, [](float scale) { return std::isfinite(scale); })) return std::nullopt;
  const auto rounded = round_by_channel(
      weight.matrix(), {.channels = Channels::Rows, .limit = kIntegerLimit, .least_scales = least_scales});
  if (!rounded) return std::nullopt;

  const std::vector<double> errors = mean_errors(weight, *rounded, input);
  std::vector steps(std::from_range, rounded->scales.elements<float>());
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    steps[channel] *= input_scale;
    bias[channel] = std::nearbyint((bias[channel] - errors[channel]) / steps[channel]);
  }
  const Ints dims{weight.channel_count()};
  return IntegerConvolution{*rounded, tensor_of_doubles(ElementType::Int32, dims, bias),
                            Tensor::of<float>(dims, steps)};
}

void emit_integer_regions(const std::unordered_map<Node*, const IntegerConvolution*>& convolutions,
                          const Activations& activations, Rewriter& rewriter) {
  RegionEmitter emitter(activations, rewriter);
  for (Node* node : integer_nodes(std::vector(std::from_range, std::views::keys(convolutions)), rewriter)) {
    const auto found = convolutions.find(node);
    emitter.emit_unit(*node, found == convolutions.end() ? nullptr : found->second);
  }
  emitter.finish();
}

}  // namespace onnxmill::quantization
