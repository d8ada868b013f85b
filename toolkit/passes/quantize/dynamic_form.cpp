#include "passes/quantize/dynamic_form.h"

#include <algorithm>
#include <cmath>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/numbers.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"

namespace onnxmill::quantization {
namespace {

/// No channel is scaled further than this from the typical one, since the samples may have missed its larger values.
constexpr double kMaxSmoothing = 16;
/// How much of the imbalance between the channels goes into the weight. It is less than half, as the weight has seven
/// bits and the input eight.
constexpr double kWeightsShare = 1.0 / 3;
/// Keeps a row of zeros from dividing by zero.
constexpr double kLeastPeak = 0x1p-60;

double median_of(std::vector<double> numbers) {
  const auto middle = numbers.begin() + (std::ssize(numbers) / 2);
  std::ranges::nth_element(numbers, middle);
  return *middle;
}

/// By input channel: what the weight's row is multiplied by.
std::vector<float> smoothing_of(const Activation& input, std::span<const double> row_norms) {
  std::vector<double> reaches;
  for (size_t channel = 0; channel < input.mean.size(); ++channel) {
    const float mean = input.mean[channel];
    reaches.push_back(std::max(input.high[channel] - mean, mean - input.low[channel]));
  }
  const double usual_reach = median_of(reaches);
  const double usual_norm = median_of({std::from_range, row_norms});
  std::vector<float> smoothing(reaches.size(), 1);
  for (size_t channel = 0; usual_reach > 0 && usual_norm > 0 && channel < reaches.size(); ++channel) {
    const double reach = std::max(reaches[channel] / usual_reach, 1 / kMaxSmoothing);
    const double norm = std::max(row_norms[channel] / usual_norm, 1 / kMaxSmoothing);
    smoothing[channel] = static_cast<float>(std::pow(reach, kWeightsShare) / std::pow(norm, 1 - kWeightsShare));
  }
  return smoothing;
}

/// The constant row that the layer adds, in itself or by the Add after it, and the node that gives the sum.
std::pair<std::optional<Tensor>, Node*> bias_of(Node& layer, int64_t width) {
  const auto is_row = [&](const Value* value) {
    const auto tensor = constant_of(value);
    return tensor && tensor->dims() == Ints{width};
  };
  if (layer.input(2)) return {is_row(layer.input(2)) ? constant_of(layer.input(2)) : std::nullopt, &layer};
  Node* add = layer.output()->only_user();
  const bool follows = add && add->is(Op::Add) && &add->graph() == &layer.graph() && !is_protected(*add);
  const auto operands = follows ? either_input(*add, is_row) : std::nullopt;
  if (!operands) return {std::nullopt, &layer};
  return {constant_of(operands->matched), add};
}

}  // namespace

std::optional<IntegerProduct> round_product(const Weight& weight, const Activation& input) {
  const Tensor factor = weight.factor();
  const int64_t depth = weight.depth();
  std::vector<double> row_norms(depth);
  std::vector<double> offsets(weight.channel_count());
  for_each_row(factor, [&](int64_t row, std::span<const float> numbers) {
    double squares = 0;
    for (size_t column = 0; column < numbers.size(); ++column) {
      squares += static_cast<double>(numbers[column]) * numbers[column];
      offsets[column] += static_cast<double>(numbers[column]) * input.mean[row];
    }
    row_norms[row] = std::sqrt(squares);
  });
  if (!std::ranges::all_of(row_norms, [](double norm) { return std::isfinite(norm); })) return std::nullopt;

  std::vector<float> smoothing = smoothing_of(input, row_norms);
  const auto smoothed = eval::apply(Op::Mul, {factor, Tensor::of<float>({depth, 1}, smoothing)});
  const auto rounded = smoothed ? round_by_channel(*smoothed, {Channels::Columns, kIntegerLimit}) : std::nullopt;
  if (!rounded) return std::nullopt;
  for (float& number : smoothing) number = 1 / number;
  return IntegerProduct{Tensor::of<float>({depth}, input.mean), Tensor::of<float>({depth}, smoothing), *rounded,
                        tensor_of_doubles(ElementType::Float32, {weight.channel_count()}, offsets)};
}

void emit_integer_product(const Weight& weight, const IntegerProduct& product, Rewriter& rewriter) {
  Node& layer = *weight.layers.front().node;
  const auto [bias, last] = bias_of(layer, weight.channel_count());
  const auto constant = [&](const Tensor& tensor, std::string_view suffix) {
    return rewriter.constant(tensor, fmt::format("{}_{}", weight.value->name, suffix));
  };
  rewriter.insert_before(layer);
  Builder build(rewriter);
  Value* centred = build.sub(layer.input(0), constant(product.centres, "centre"));
  Value* smoothed = build.mul(centred, constant(product.factors, "smoothing"));
  // Each row is brought to one magnitude, so that no token's precision depends on the others in its batch.
  Value* peaks = build.reduce(Op::ReduceMax, build.emit(Op::Abs, {smoothed}), {-1});
  peaks = build.add(peaks, build.number(ElementType::Float32, kLeastPeak));

  // Runtimes fuse these five nodes into one kernel.
  const Node& quantize = rewriter.emit_node(Op::DynamicQuantizeLinear, {build.div(smoothed, peaks)}, {}, 3);
  Value* integers = constant(product.weight.integers, "quantized");
  Value* sums = build.emit(Op::MatMulInteger, {quantize.output(0), integers, quantize.output(2)});
  sums = build.cast(sums, ElementType::Float32);
  Value* scaled = build.mul(sums, build.mul(quantize.output(1), constant(product.weight.scales, "scale")));

  Value* result = build.mul(scaled, peaks);
  const Tensor offsets = bias ? eval::apply(Op::Add, {product.offsets, *bias}).value() : product.offsets;
  result = build.add(result, constant(offsets, "bias"));
  if (layer.input(2) && !bias) result = build.add(result, layer.input(2));
  rewriter.replace(last->output(), result);
}

}  // namespace onnxmill::quantization
