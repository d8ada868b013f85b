#include "passes/convert/opset/adapters.h"

#include <algorithm>
#include <array>
#include <vector>

namespace onnxmill::opset {
namespace {

struct TypesOnly {
  int version;
  std::vector<Op> ops;
};

// A version that is neither here nor in a family's table is refused, so a newer libonnx cannot slip a change through.
const std::vector<TypesOnly>& types_only() {
  using enum Op;
  // clang-format off
  static const std::vector<TypesOnly> listed = {
      {9, {Cast, Flatten, Gemm, Greater, Less, MatMul, PRelu}},
      {11, {AveragePool, Conv, Loop, LpPool, MaxPool, MaxUnpool, NonMaxSuppression}},
      {12, {MaxPool, ReduceMax, ReduceMin}},
      {13, {Abs, Add, ArgMax, ArgMin, Cast, Ceil, Clip, Concat, Constant, DepthToSpace, Div, Dropout, Equal, Erf, Exp,
            Expand, Flatten, Floor, Gather, GatherElements, GatherND, Gemm, Greater, Identity, If, IsNaN, LRN, Less,
            Log, Loop, MatMul, Max, Mean, MeanVarianceNormalization, Min, Mod, Mul, Neg, NegativeLogLikelihoodLoss,
            NonZero, Pad, Pow, Reciprocal, ReduceL1, ReduceL2, ReduceLogSum, ReduceLogSumExp, ReduceMax, ReduceMean,
            ReduceMin, ReduceProd, ReduceSumSquare, Relu, Reshape, ScatterElements, ScatterND, Shape, Sigmoid, Sign,
            Size, Slice, SoftmaxCrossEntropyLoss, SpaceToDepth, Sqrt, Sub, Sum, Tanh, Tile, Transpose}},
      {14, {Add, CumSum, Div, Mul, Sub}},
      {15, {BatchNormalization, Pow}},
      {16, {GreaterOrEqual, If, LeakyRelu, LessOrEqual, Loop, PRelu, Scan, Where}},
      {19, {Constant, Equal, Identity, If, Loop, Reshape, Scan, Shape, Size}},
      {20, {ConstantOfShape, IsInf, IsNaN, ReduceMax, ReduceMin}},
      {21, {Cast, CastLike, Constant, ConstantOfShape, Flatten, Identity, If, Loop, Pad, QLinearMatMul, Reshape, Scan,
            Shape, Size, Squeeze, Transpose, Unsqueeze}},
      {22, {Acos, Acosh, Asin, Asinh, Atan, Atanh, Bernoulli, Conv, ConvTranspose, Cos, Cosh, DeformConv, Det, Dropout,
            Elu, EyeLike, GRU, GlobalAveragePool, GlobalLpPool, GlobalMaxPool, GridSample, HardSigmoid, HardSwish,
            InstanceNormalization, LSTM, LpNormalization, LpPool, MaxRoiPool, MaxUnpool, Mish, Multinomial,
            NegativeLogLikelihoodLoss, RNN, RandomNormal, RandomNormalLike, RandomUniform, RandomUniformLike, RoiAlign,
            Round, Selu, Sin, Sinh, Softplus, Softsign, Tan, ThresholdedRelu}},
      {23, {Cast, CastLike, Constant, ConstantOfShape, Flatten, Identity, If, Loop, Pad, Reshape, Scan, Shape, Size,
            Squeeze, Transpose, Unsqueeze}},
      {24, {Constant, ConstantOfShape, DequantizeLinear, Flatten, Identity, If, Loop, Pad, QuantizeLinear, Reshape,
            Scan, Shape, Size, SplitToSequence, Squeeze, TopK, Transpose, Unsqueeze}},
      {25, {Cast, CastLike, Constant, ConstantOfShape, DequantizeLinear, Flatten, Identity, If, Loop, Pad,
            QuantizeLinear, Reshape, Scan, Shape, Size, Squeeze, Transpose, Unsqueeze}},
      {28, {Cast, Compress, DepthToSpace, DequantizeLinear, Einsum, OneHot, QuantizeLinear, ReduceLogSum,
            ReduceLogSumExp, ReverseSequence, Unique}},
  };
  // clang-format on
  return listed;
}

struct Entry {
  std::array<const Change*, kNewestOpset + 1> changes{};
  std::array<bool, kNewestOpset + 1> only_types{};
  Adapter expand = nullptr;
};

std::vector<Entry> build_index() {
  std::vector<Entry> index(kOpCount);
  for (const Family& family :
       {attention_adapters(), axes_adapters(), cast_adapters(), control_flow_adapters(), elementwise_adapters(),
        grid_sample_adapters(), indexing_adapters(), normalization_adapters(), padding_adapters(), pooling_adapters(),
        quantization_adapters(), recent_adapters(), reduction_adapters(), resize_adapters(), shape_adapters()}) {
    for (const Change& change : family.changes) {
      index[std::to_underlying(change.op)].changes.at(static_cast<size_t>(change.version)) = &change;
    }
    for (const auto& [op, expand] : family.expansions) index[std::to_underlying(op)].expand = expand;
  }
  for (const auto& [version, ops] : types_only()) {
    for (const Op op : ops) index[std::to_underlying(op)].only_types.at(static_cast<size_t>(version)) = true;
  }
  return index;
}

const Entry& entry_of(Op op) {
  static const std::vector<Entry> index = build_index();
  return index[std::to_underlying(op)];
}

}  // namespace

void as_is(Site& /*site*/) {}

const Change* find_change(Op op, int version) { return entry_of(op).changes.at(static_cast<size_t>(version)); }

Adapter find_expansion(Op op) { return entry_of(op).expand; }

bool changes_only_types(Op op, int version) { return entry_of(op).only_types.at(static_cast<size_t>(version)); }

}  // namespace onnxmill::opset
