// Layers that compute with floats, on a weight that is stored as integers.
//
// A runtime dequantizes on every run whatever it fails to fuse, which is many times slower than floats. So each layer
// gets one of three forms, each in the very spelling that ONNX Runtime fuses or folds:
//
//   MatMul(x, DequantizeLinear(q, scales))          one kernel, which reads the integers
//   Cast(Gather(q, i)) * Gather(scales, i)          only the rows that are needed
//   any layer on Cast(q) * scales                   floats again, once, when the model is loaded
#pragma once

#include "passes/quantize/weights.h"
#include "rewrite/rewriter.h"

namespace onnxmill::quantization {

/// The opsets in which DequantizeLinear gained each.
inline constexpr int kPerChannelOpset = 13;
inline constexpr int kFloat16ScaleOpset = 19;
inline constexpr int kBlockOpset = 21;

/// The opset in which DequantizeLinear takes this weight at 8 bits.
int dequantizing_opset(const Weight& weight);

/// Whether the weight has a product that gets the first form at eight bits. The kernel is slow on a small matrix.
bool is_read_as_integers(const Weight& weight, Rewriter& rewriter);

/// `rounded` is of `Weight::matrix` by channel, or with a `block_size` of `Weight::factor` by block.
void emit_weight_only(const Weight& weight, const Quantized& rounded, std::optional<int64_t> block_size,
                      Rewriter& rewriter);

}  // namespace onnxmill::quantization
