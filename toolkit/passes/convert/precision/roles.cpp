#include "passes/convert/precision/roles.h"

#include <algorithm>

#include "analysis/constants.h"
#include "schema/attributes.h"

namespace onnxmill::precision {
namespace {

bool is_one_of(const Node& node, std::initializer_list<Op> ops) { return std::ranges::contains(ops, node.op()); }

}  // namespace

bool is_attention(const Node& node) {
  using enum Op;
  return is_one_of(node, {Attention, OrtAttention, OrtGroupQueryAttention, OrtMultiHeadAttention});
}

bool is_layer(const Node& node) { return has(node, Trait::SumsProducts) || is_attention(node); }

bool is_lookup(const Node& node) {
  if (node.is(Op::OrtEmbedLayerNormalization)) return true;
  const auto table = node.is(Op::Gather) ? constant_of(node.input(0)) : std::nullopt;
  return table && table->rank() > 1;
}

bool is_bounded(const Node& node) {
  using enum Op;
  if (has(node, Trait::Normalizes)) return !is_one_of(node, {LogSoftmax, LRN});
  return is_one_of(node, {Acos, Acosh, Asin, Asinh, Atan, Cos, Erf, Hardmax, HardSigmoid, Log, Log1p, ReduceLogSum,
                          Sigmoid, Sign, Sin, Softsign, Tanh});
}

bool is_steep(const Node& node) {
  using enum Op;
  if (node.is(Mul)) return node.input(0) == node.input(1);
  if (node.is(Pow)) return single_number(node.input(1)).value_or(2) > 1;
  return is_one_of(node, {Cosh, CumProd, Det, Exp, Expm1, ReduceProd, ReduceSumSquare, Sinh, Tan});
}

bool accumulates(const Node& node) {
  using enum Op;
  if (is_one_of(node, {ScatterElements, ScatterND}))
    return schema::string_attribute(node, "reduction", "none") != "none";
  return is_one_of(node, {CumSum, DFT, ReduceL1, ReduceSum, STFT});
}

bool is_coordinate(const Node& node, size_t slot) {
  using enum Op;
  if (is_one_of(node, {GridSample, MaxRoiPool, Resize, RoiAlign, Upsample})) return slot > 0;
  return node.is(OneHot) && slot < 2;
}

bool is_factor(const Node& layer, size_t slot) {
  using enum Op;
  const bool has_three = is_one_of(layer, {GRU, LSTM, RNN}) || (is_attention(layer) && !layer.is(OrtAttention));
  return slot < (has_three ? 3 : 2) || layer.is(Einsum);
}

}  // namespace onnxmill::precision
