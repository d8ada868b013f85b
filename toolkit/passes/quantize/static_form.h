// Convolutions on integers, as units of DequantizeLinear, the operator and QuantizeLinear, with ranges from the
// samples.
#pragma once

#include <unordered_map>

#include "passes/quantize/statistics.h"

namespace onnxmill::quantization {

struct IntegerConvolution {
  Quantized weight;
  Tensor bias;  ///< Int32, in steps of the input's scale times the weight's.
  Tensor bias_scales;
};

/// `input` must be by channel. Gives nothing if a weight is not finite.
std::optional<IntegerConvolution> round_convolution(const Weight& weight, const Activation& input);

/// Rewrites the convolutions, which must be `worthwhile_convolutions`, and the nodes between them.
void emit_integer_regions(const std::unordered_map<Node*, const IntegerConvolution*>& convolutions,
                          const Activations& activations, Rewriter& rewriter);

}  // namespace onnxmill::quantization
