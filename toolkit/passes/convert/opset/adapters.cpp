#include "passes/convert/opset/adapters.h"

#include <algorithm>
#include <map>
#include <vector>

#include "passes/lower/lowerings.h"

namespace onnxmill::opset {
namespace {

// A version that is neither here nor in adapters.def is refused, so a newer libonnx cannot slip a change through.
const std::map<int, std::vector<Op>>& types_only() {
  using enum Op;
  // clang-format off
  static const std::map<int, std::vector<Op>> listed = {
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

const std::map<std::pair<Op, int>, Change>& all_changes() {
  static const auto index = [] {
    std::map<std::pair<Op, int>, Change> all;
    using enum Op;
#define ONNXMILL_CHANGE(version, up, down, ...) \
  for (const Op op : {__VA_ARGS__}) all.emplace(std::pair(op, version), Change{up, down});
#include "passes/convert/opset/adapters.def"
#undef ONNXMILL_CHANGE
    return all;
  }();
  return index;
}

}  // namespace

void as_is(Site& /*site*/) {}

void by_lowering(Site& site) {
  const Node* before = site.node().previous();
  Values outputs = lower::spell_out(site, site.node());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!site.uses_output(i)) outputs[i] = nullptr;
  }
  // A sweep would also take what other plans will read. These must go now, or they might be refused for nothing.
  const auto is_result = [&](const Value* value) { return value && std::ranges::contains(outputs, value); };
  for (Node* next = site.node().previous(); next != before;) {
    Node& written = *std::exchange(next, next->previous());
    if (!written.is_used() && std::ranges::none_of(written.outputs(), is_result)) site.rewriter().erase(written);
  }
  site.replace(std::move(outputs));
}

const Change* find_change(Op op, int version) {
  const auto found = all_changes().find({op, version});
  return found == all_changes().end() ? nullptr : &found->second;
}

bool changes_only_types(Op op, int version) {
  const auto found = types_only().find(version);
  return found != types_only().end() && std::ranges::contains(found->second, op);
}

}  // namespace onnxmill::opset
