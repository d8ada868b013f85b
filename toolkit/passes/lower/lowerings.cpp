#include "passes/lower/lowerings.h"

namespace onnxmill::lower {
namespace {

Lowering* lowering_of(Op op) {
  switch (op) {
    case Op::Abs: return absolute;
    case Op::Bernoulli: return bernoulli;
    case Op::BitCast: return bit_cast;
    case Op::BitwiseNot: return bitwise_not;
    case Op::CastLike: return cast_like;
    case Op::Clip: return clip;
    case Op::ConstantOfShape: return constant_of_shape;
    case Op::CumSum: return cum_sum;
    case Op::DequantizeLinear: return dequantize_linear;
    case Op::DFT: return dft;
    case Op::Expand: return expand;
    case Op::Flatten: return flatten;
    case Op::GatherElements: return gather_elements;
    case Op::Gemm: return gemm;
    case Op::GlobalAveragePool:
    case Op::GlobalMaxPool: return global_pool;
    case Op::GridSample: return grid_sample;
    case Op::GroupNormalization: return group_normalization;
    case Op::HardSigmoid: return hard_sigmoid;
    case Op::IsInf: return is_inf;
    case Op::IsNaN: return is_nan;
    case Op::LayerNormalization: return layer_normalization;
    case Op::LeakyRelu: return leaky_relu;
    case Op::Loop: return loop;
    case Op::Mean:
    case Op::Sum: return sum;
    case Op::Mod: return mod;
    case Op::Neg: return neg;
    case Op::Not: return logical_not;
    case Op::QuantizeLinear: return quantize_linear;
    case Op::Range: return range;
    case Op::Reciprocal: return reciprocal;
    case Op::ReduceL1:
    case Op::ReduceL2:
    case Op::ReduceSumSquare: return reduce_norm;
    case Op::Relu: return relu;
    case Op::RMSNormalization: return rms_normalization;
    case Op::Round: return round;
    case Op::Scan: return scan;
    case Op::SequenceMap: return sequence_map;
    case Op::Split: return split;
    case Op::STFT: return stft;
    case Op::TensorScatter: return tensor_scatter;
    case Op::ThresholdedRelu: return thresholded_relu;
    case Op::Trilu: return trilu;
    default: return by_definition;
  }
}

Lowering* lowering_of_foreign(Op op) {
  switch (op) {
    case Op::OrtAttention: return ort_attention;
    case Op::OrtBiasGelu:
    case Op::OrtFastGelu:
    case Op::OrtGelu:
    case Op::OrtQuickGelu: return ort_activation;
    case Op::OrtDequantizeLinear:
    case Op::OrtQuantizeLinear: return ort_quantization;
    case Op::OrtDynamicQuantizeLSTM: return ort_dynamic_quantize_lstm;
    case Op::OrtDynamicQuantizeMatMul:
    case Op::OrtMatMulIntegerToFloat: return ort_integer_matmul;
    case Op::OrtEmbedLayerNormalization: return ort_embed_layer_normalization;
    case Op::OrtFusedConv:
    case Op::OrtFusedGemm: return ort_fused_layer;
    case Op::OrtFusedMatMul: return ort_fused_matmul;
    case Op::OrtGatherBlockQuantized: return ort_gather_block_quantized;
    case Op::OrtGroupQueryAttention: return ort_group_query_attention;
    case Op::OrtLayerNormalization: return layer_normalization;
    case Op::OrtMatMulNBits: return ort_matmul_nbits;
    case Op::OrtMultiHeadAttention: return ort_multi_head_attention;
    case Op::OrtQGemm: return ort_qgemm;
    case Op::OrtQLinearAdd:
    case Op::OrtQLinearAveragePool:
    case Op::OrtQLinearConcat:
    case Op::OrtQLinearGlobalAveragePool:
    case Op::OrtQLinearLeakyRelu:
    case Op::OrtQLinearMul:
    case Op::OrtQLinearSigmoid:
    case Op::OrtQLinearSoftmax:
    case Op::OrtQLinearWhere: return ort_qlinear;
    case Op::OrtRotaryEmbedding: return ort_rotary_embedding;
    case Op::OrtSimplifiedLayerNormalization: return rms_normalization;
    case Op::OrtSkipLayerNormalization:
    case Op::OrtSkipSimplifiedLayerNormalization: return ort_skip_normalization;
    default: return by_definition;
  }
}

}  // namespace

Values spell_out(Builder& build, const Node& node) {
  if (node.has_references()) throw Unsupported("its attributes come from those of the function that holds it");
  if (node.is(Op::Unknown)) throw Unsupported("onnxmill does not know what it computes");
  Values outputs = (has(node, Trait::Standard) ? lowering_of : lowering_of_foreign)(node.op())(build, node);
  outputs.resize(node.outputs().size());
  return outputs;
}

}  // namespace onnxmill::lower
