// A matrix product on integers, whose input is quantized anew on each run.
//
// A few channels of such an input are often far larger than the rest, or far off zero, and would leave the rest no
// steps. So each channel is centred and scaled first, and the weight and the bias make up for that.
#pragma once

#include "passes/quantize/choices.h"
#include "passes/quantize/weights.h"
#include "rewrite/rewriter.h"

namespace onnxmill::quantization {

/// Processors without VNNI add two products of uint8 and int8 in 16 bits, and saturate. 2 * 255 * 64 still fits.
inline constexpr int32_t kIntegerLimit = 64;

/// `x * W` is `((x - centres) * factors) * weight + offsets`.
struct IntegerProduct {
  Tensor centres;
  Tensor factors;
  Quantized weight;
  Tensor offsets;
};

/// Gives nothing if a weight is not finite.
std::optional<IntegerProduct> round_product(const Weight& weight, const Activation& input);

/// Replaces the layer.
void emit_integer_product(const Weight& weight, const IntegerProduct& product, Rewriter& rewriter);

}  // namespace onnxmill::quantization
