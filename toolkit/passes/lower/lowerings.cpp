#include "passes/lower/lowerings.h"

namespace onnxmill::lower {
namespace {

Lowering* lowering_of(Op op) {
  switch (op) {
    case Op::Bernoulli: return bernoulli;
    case Op::BitCast: return bit_cast;
    case Op::BitwiseNot: return bitwise_not;
    case Op::CastLike: return cast_like;
    case Op::ConstantOfShape: return constant_of_shape;
    case Op::CumSum: return cum_sum;
    case Op::DequantizeLinear: return dequantize_linear;
    case Op::Expand: return expand;
    case Op::GatherElements: return gather_elements;
    case Op::GridSample: return grid_sample;
    case Op::GroupNormalization: return group_normalization;
    case Op::IsInf: return is_inf;
    case Op::IsNaN: return is_nan;
    case Op::LayerNormalization: return layer_normalization;
    case Op::Mod: return mod;
    case Op::QuantizeLinear: return quantize_linear;
    case Op::Range: return range;
    case Op::RMSNormalization: return rms_normalization;
    case Op::Round: return round;
    case Op::SequenceMap: return sequence_map;
    case Op::TensorScatter: return tensor_scatter;
    case Op::ThresholdedRelu: return thresholded_relu;
    case Op::Trilu: return trilu;
    default: return by_definition;
  }
}

}  // namespace

Values spell_out(Builder& build, const Node& node) {
  if (node.has_references()) throw Unsupported("its attributes are set by the caller");
  Values outputs = lowering_of(node.op())(build, node);
  outputs.resize(node.outputs().size());
  return outputs;
}

}  // namespace onnxmill::lower
