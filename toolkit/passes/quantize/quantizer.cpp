#include "passes/quantize/quantizer.h"

#include <algorithm>
#include <unordered_set>

#include "passes/quantize/integer_regions.h"
#include "passes/quantize/weight_only_form.h"
#include "support/error.h"
#include "support/parallel.h"

namespace onnxmill::quantization {
namespace {

/// Before this, Mul broadcast in another way.
constexpr int kBroadcastOpset = 7;

/// An input that the samples left at zero may still be used.
constexpr float kLeastImportance = 1e-4F;

const Activation* input_of(const Weight& weight, const Layer& layer, const Activations& activations) {
  return activations.find(layer.node->input(0), layer.role == Role::Product ? weight.depth() : input_channels(weight));
}

/// The mean square of each input channel, as a share of the largest; empty if no input was seen.
std::vector<float> importance_of(const Weight& weight, const Activations& activations) {
  std::vector<float> importance(weight.depth());
  for (const Layer& layer : weight.layers) {
    if (const Activation* input = input_of(weight, layer, activations)) {
      std::ranges::transform(importance, input->mean_square, importance.begin(),
                             [](float a, float b) { return std::max(a, b); });
    }
  }
  const float largest = std::ranges::max(importance);
  if (largest == 0) return {};
  const float floor =
      kLeastImportance *
      (std::ranges::fold_left(importance, 0.0F, [&](float sum, float share) { return sum + (share / largest); }) /
       static_cast<float>(importance.size()));
  for (float& share : importance) share = (share / largest) + floor;
  return importance;
}

/// Integer arithmetic needs ranges from the samples, and for a convolution a region in which it pays.
void drop_useless_integers(std::span<const Weight> weights, Choices& choices, const Activations& activations,
                           Rewriter& rewriter) {
  std::vector<Node*> convolutions;
  for (auto [weight, choice] : std::views::zip(weights, choices.weights)) {
    if (choice.form != Form::Integer) continue;
    const Layer& layer = weight.layers.front();
    if (!input_of(weight, layer, activations)) {
      choice = {Form::Int8, "no sample gave its input finite values"};
    } else if (layer.role == Role::Convolution) {
      convolutions.push_back(layer.node);
    }
  }
  const std::unordered_set<Node*> worthwhile(std::from_range,
                                             worthwhile_convolutions(convolutions, activations, rewriter));
  for (auto [weight, choice] : std::views::zip(weights, choices.weights)) {
    const Layer& layer = weight.layers.front();
    if (choice.form == Form::Integer && layer.role == Role::Convolution && !worthwhile.contains(layer.node)) {
      choice = {Form::Int8, "converting its input and output would take longer than integers save"};
    }
  }
}

}  // namespace

int opset_for(const Weight& weight, Form form, Rewriter& rewriter) {
  switch (form) {
    case Form::Float: return 0;
    case Form::Int4: return kBlockOpset;
    case Form::Integer: return kPerChannelOpset;
    case Form::Int8: break;
  }
  return is_read_as_integers(weight, rewriter) ? dequantizing_opset(weight) : kBroadcastOpset;
}

bool can_take(const Weight& weight, Form form, int64_t block_size) {
  if (form == Form::Float) return true;
  if (weight.tensor.type() != ElementType::Float32 && weight.tensor.type() != ElementType::Float16) return false;
  if (form == Form::Int4) return weight.serves_only(Role::Product) && weight.depth() >= block_size;
  return form == Form::Int8 || can_run_on_integers(weight);
}

Quantizer::Rounded Quantizer::round(const Weight& weight, Form form, int64_t block_size,
                                    const Activations& activations) {
  const auto or_nothing = [](auto rounded) { return rounded ? Rounded(*std::move(rounded)) : Rounded(); };
  if (form == Form::Int4)
    return or_nothing(round_by_block(weight.factor(), block_size, importance_of(weight, activations)));
  if (form == Form::Int8) {
    return or_nothing(
        round_by_channel(weight.matrix(), {.channels = weight.channels, .scale_type = weight.tensor.type()}));
  }
  const Layer& layer = weight.layers.front();
  const Activation& input = *input_of(weight, layer, activations);
  return layer.role == Role::Product ? or_nothing(round_product(weight, input))
                                     : or_nothing(round_convolution(weight, input));
}

void Quantizer::apply(Choices& choices, Rewriter& rewriter, const std::stop_token& stop) {
  const std::vector<Weight> weights = find_weights(rewriter.model());
  const Activations activations(choices.activations.empty() ? std::vector<Watch>() : find_watches(weights, rewriter),
                                choices.activations);
  drop_useless_integers(weights, choices, activations, rewriter);
  rounded_.resize(weights.size());
  for_each_index(weights.size(), [&](size_t index) {
    throw_if_stopped(stop);
    const Form form = choices.weights[index].form;
    if (form == Form::Float) return;
    if (!rounded_[index].contains(form))
      rounded_[index][form] = round(weights[index], form, choices.block_size, activations);
    if (rounded_[index][form].index() == 0) choices.weights[index] = {Form::Float, std::string(kNotFinite)};
  });

  // The regions come first, while the values that were watched are still in place.
  std::unordered_map<Node*, const IntegerConvolution*> convolutions;
  for (auto [weight, choice, rounded] : std::views::zip(weights, choices.weights, rounded_)) {
    const auto* convolution =
        choice.form == Form::Integer ? std::get_if<IntegerConvolution>(&rounded[choice.form]) : nullptr;
    if (convolution) convolutions[weight.layers.front().node] = convolution;
  }
  emit_integer_regions(convolutions, activations, rewriter);
  for (auto [weight, choice, rounded] : std::views::zip(weights, choices.weights, rounded_)) {
    if (choice.form == Form::Float) continue;
    if (const auto* product = std::get_if<IntegerProduct>(&rounded[choice.form])) {
      emit_integer_product(weight, *product, rewriter);
    } else if (const auto* integers = std::get_if<Quantized>(&rounded[choice.form])) {
      emit_weight_only(weight, *integers, choice.form == Form::Int4 ? std::optional(choices.block_size) : std::nullopt,
                       rewriter);
    }
  }
  rewriter.sweep();
}

}  // namespace onnxmill::quantization
