// Refusals, limits and laziness. The values of ordinary results are tested through the executable, in tests/eval.
#include "eval/evaluate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "io/text.h"
#include "ir/numbers.h"
#include "support/error.h"

namespace onnxmill::eval {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

/// Evaluates the last of `nodes`. The graph's input `x` is not constant.
std::expected<Results, Refusal> evaluate_last(std::string_view constants, std::string_view nodes, int opset = 21,
                                              const Limits& limits = {}) {
  const auto model = parse_model(fmt::format(R"(<ir_version: 10, opset_import: ["" : {}]>
      g (float x) => (float y) <{}> {{ {} }})",
                                             opset, constants, nodes));
  const auto initializer = [](const Value& value) {
    return value.initializer() ? std::optional(*value.initializer()) : std::nullopt;
  };
  return evaluate(*model->graph().last_node(), initializer, limits);
}

std::string reason(const std::expected<Results, Refusal>& results) {
  return results ? "evaluated" : results.error().reason;
}

std::optional<Ints> ints(const std::optional<Tensor>& tensor) { return tensor ? to_ints(*tensor) : std::nullopt; }

std::optional<Ints> ints(const std::expected<Results, Refusal>& results) {
  EXPECT_EQ(reason(results), "evaluated");
  return results ? ints(results->front()) : std::nullopt;
}

std::string repeated(std::string_view item, size_t count) {
  return fmt::to_string(fmt::join(std::vector(count, item), ", "));
}

Attribute cast_to(ElementType type) { return {"to", int64_t{std::to_underlying(type)}}; }

/// A recipe of ones that counts how often it is read.
Tensor watched(Ints dims, int& reads) {
  return Tensor::recipe(Float32, std::move(dims), {}, [&reads](std::span<std::byte> bytes) {
    ++reads;
    std::fill_n(reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float), 1.0F);
  });
}

struct Refusable {
  std::string_view constants;
  std::string_view nodes;
  std::string_view reason;
  int opset = 21;
};

void expect_refusals(const std::vector<Refusable>& cases) {
  for (const Refusable& test : cases) {
    EXPECT_THAT(reason(evaluate_last(test.constants, test.nodes, test.opset)), HasSubstr(test.reason)) << test.nodes;
  }
}

TEST(Evaluate, RefusesEveryIntegerDivisionThatWouldTrap) {
  constexpr std::string_view kLowest = "int64 a = {-9223372036854775808}, int64 b = {-1}, int64 zero = {0}";
  expect_refusals({
      {"int32 a = {1}, int32[2] b = {1, 0}", "y = Div(a, b)", "divided by zero"},
      {"uint64 a = {1}, uint64 b = {0}", "y = Div(a, b)", "divided by zero"},
      {"int32 a = {1}, int32 b = {0}", "y = Mod(a, b)", "divided by zero"},
      {"uint8 a = {1}, uint8 b = {0}", "y = Mod<fmod = 1>(a, b)", "divided by zero"},
      {"int32 a = {-2147483648}, int32 b = {-1}", "y = Div(a, b)", "by -1"},
      {"int32 a = {-2147483648}, int32 b = {-1}", "y = Mod<fmod = 1>(a, b)", "by -1"},
      {kLowest, "y = Div(a, b)", "by -1"},
      {kLowest, "y = Mod(a, b)", "by -1"},
      {kLowest, "y = Range(zero, a, b)", "overflows"},
      {"int64 a = {0}, int64 b = {-1}", "y = Pow(a, b)", "too large"},
      {"int32[0] a = {}", "y = ReduceMean(a)", "mean of nothing"},
      {"float[1] a = {1}, int64[1] b = {0}", "y = Slice(a, b, b, b, b)", "step is zero"},
      {"float[2] a = {1, 2}", "y = Split<num_outputs = 0>(a)", "out of range"},
      {"float[2] a = {1, 2}, int64 b = {0}", "s = SplitToSequence(a, b)  y = SequenceLength(s)", "must be positive"},
      {"float[1,1,1,1] a = {1}", "y = DepthToSpace<blocksize = 0>(a)", "blocks"},
      {"float[1,1,1,1] a = {1}", "y = SpaceToDepth<blocksize = 0>(a)", "blocks"},
      {"float[1,1,1] a = {1}", "y = Conv<group = 0>(a, a)", "groups"},
      {"float[1,1,1] a = {1}", "y = ConvTranspose<group = 0>(a, a)", "groups"},
      {"float[1,1,1] a = {1}", "y = Conv<dilations = [0]>(a, a)", "out of range"},
      {"float[1,1,1] a = {1}", "y = MaxPool<kernel_shape = [1], strides = [0]>(a)", "out of range"},
      {"float[1,1,1] a = {1}, float[1] b = {1}", "y = GroupNormalization<num_groups = 0>(a, b, b)", "groups"},
      {"float[1,1,1] a = {1}, int64 b = {0}, int64 c = {1}", R"(y = STFT(a, b, "", c))", "do not fit"},
      {"float[1,1,1] a = {1}, int64 b = {0}", "y = DFT(a, b)", "empty"},
      {"int64 a = {0}, float[2] b = {0, 1}", "y = OneHot(a, a, b)", "positive"},
  });
}

TEST(Evaluate, RefusesEveryIndexOutOfRange) {
  constexpr std::string_view kOperands = R"(float[2] a = {1, 2}, float[1] one = {1}, float[1,2] row = {1, 2},
      float[1,1,1] cell = {1}, float[1,1,1,1] image = {1}, float[1,4] box = {0, 0, 1, 1}, int64 two = {2},
      int64[1] past = {2}, int64[1] before = {-3}, int64[1,1] tuple = {2}, int64[1,1,1] place = {2},
      int64[1] longer = {3}, int64[2] crop = {-3, 0}, bool[3] flags = {0, 0, 1})";
  for (const std::string_view nodes : {
           "y = Gather(a, past)",
           "y = Gather(a, before)",
           "y = Gather<axis = 1>(a, two)",
           "y = GatherElements(a, past)",
           "y = GatherND(a, tuple)",
           "y = ScatterElements(a, before, one)",
           R"(y = ScatterElements<reduction = "add">(a, past, one))",
           "y = ScatterND(a, tuple, one)",
           "y = TensorScatter<axis = 1>(cell, cell, past)",
           "y = Compress(a, flags)",
           "y = ReverseSequence<batch_axis = 0, time_axis = 1>(row, longer)",
           "y = MaxUnpool<kernel_shape = [2]>(cell, place)",
           "y = RoiAlign(image, box, past)",
           "y, i = TopK(a, longer)",
           "y = CumSum(a, two)",
           "y = Slice(a, past, past, past)",
           "y = Squeeze(a, past)",
           "y = Unsqueeze(a, past)",
           "y = ReduceSum(a, past)",
           "y = Transpose<perm = [0, 2]>(row)",
           "s = SequenceConstruct(a)  y = SequenceAt(s, two)",
           "s = SequenceConstruct(a)  t = SequenceErase(s, two)  y = SequenceLength(t)",
           "s = SequenceConstruct(a)  t = SequenceInsert(s, a, two)  y = SequenceLength(t)",
       }) {
    expect_refusals({{kOperands, nodes, "out of range", 24}});
  }
  expect_refusals({
      {kOperands, "y = Scatter(a, past, one)", "out of range", 9},
      {kOperands, "y = Pad(a, crop)", "more is cropped"},
      {kOperands, "y = Split(a, longer)", "do not add up"},
  });
}

TEST(Evaluate, RefusesWhatIsUndefinedOrDisputed) {
  expect_refusals({
      {"float a = {1}", "y = Add(a, x)", "not constant"},
      {"float a = {1}, int64 b = {1}", "y = Add(a, b)", "differ in type"},
      {"float[2] a = {1, 2}, float[3] b = {1, 2, 3}", "y = Add(a, b)", "do not broadcast"},
      {"int64 a = {2}, int64 b = {-1}", "y = Pow(a, b)", "fraction"},
      {"uint8 a = {1}, uint8 b = {8}", R"(y = BitShift<direction = "LEFT">(a, b))", "as wide as"},
      {"float a = {256}", "y = Cast<to = 2>(a)", "not defined"},
      {"float a = {-1}", "y = Cast<to = 13>(a)", "not defined"},
      {"double a = {9223372036854775808.0}", "y = Cast<to = 7>(a)", "not defined"},
      {"float a = {1.5}", "y = Cast<to = 22>(a)", "not defined"},
      {"float a = {1.5}", "y = Cast<to = 8>(a)", "how to print"},
      {R"(string a = {"2.7"})", "y = Cast<to = 6>(a)", "not a plain number"},
      {"float[2] a = {1, 2}, int64[2] b = {0, 0}", "y = ScatterElements(a, b, a)", "written twice"},
      {"int32[2] a = {2147483647, 1}", "y = ReduceSum(a)", "overflows"},
      {"float[0] a = {}", "y = ReduceMean(a)", "mean of nothing"},
      {"int64[2] a = {4294967296, 4294967296}", "y = ConstantOfShape(a)", "overflows"},
      {"int64[1] a = {-1}", "y = ConstantOfShape(a)", "negative"},
      {"float[0] a = {}, int64[2] b = {0, -1}", "y = Reshape(a, b)", "beside a 0"},
      {"int64 a = {0}, int64 b = {1}", "y = Range(a, b, a)", "step is zero"},
      {"float a = {0}, float b = {100000}, float c = {0.3}", "y = Range(a, b, c)", "summed"},
      {"float[1] a = {1}, int64[1] b = {0}, int64[1] c = {9223372036854775807}, int64[1] d = {-1}",
       "y = Slice(a, b, c, b, d)", "backward slice"},
      {"float[10] a = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, float[1] b = {0.7}", R"(y = Resize(a, "", b))", "rounding"},
      {"float[1,1,2] a = {1, 2}", "y = MaxPool<kernel_shape = [1], strides = [2], ceil_mode = 1>(a)", "opset 22"},
      {"int64 a = {-1}, int64 b = {2}, float[2] c = {0, 1}", "y = OneHot(a, b, c)", "negative indices", 9},
      {"float a = {0.5}, bool b = {1}", "y = Dropout(a, a, b)", "random"},
      {"float a = {0.5}", "y = Bernoulli(a)", "random"},
      {"float a = {0.5}", "y = RandomUniformLike(a)", "random"},
      {"float a = {1}", "o = Optional<type = float>()  y = OptionalGetElement(o)", "empty"},
  });
}

TEST(Evaluate, RefusesNaNWhereItHasNoMeaning) {
  const Tensor nan = Tensor::scalar(std::numeric_limits<float>::quiet_NaN()).reshaped({1});
  EXPECT_FALSE(apply(Op::Cast, {nan}, {cast_to(Int32)}));
  EXPECT_FALSE(apply(Op::ArgMax, {nan}));
  EXPECT_FALSE(apply(Op::ReduceMax, {nan}));
  EXPECT_THAT(ints(apply(Op::Cast, {nan}, {cast_to(Bool)})), Optional(ElementsAre(1)));
}

TEST(Evaluate, KeepsEveryBitOfAnInt64) {
  constexpr int64_t kOdd = (int64_t{1} << 62) + 1;
  const Tensor pair = Tensor::list({kOdd - 1, kOdd});
  const Tensor one = Tensor::scalar<int64_t>(1);
  EXPECT_THAT(ints(apply(Op::Add, {pair, one})), Optional(ElementsAre(kOdd, kOdd + 1)));
  EXPECT_THAT(ints(apply(Op::Div, {pair, one})), Optional(ElementsAre(kOdd - 1, kOdd)));
  EXPECT_THAT(ints(apply(Op::Less, {pair, Tensor::scalar(kOdd)})), Optional(ElementsAre(1, 0)));
  EXPECT_THAT(ints(apply(Op::Max, {pair, one})), Optional(ElementsAre(kOdd - 1, kOdd)));
  EXPECT_THAT(ints(apply(Op::ArgMax, {pair})), Optional(ElementsAre(1)));
  EXPECT_THAT(ints(apply(Op::ReduceSum, {Tensor::list({kOdd, 2})})), Optional(ElementsAre(kOdd + 2)));
  EXPECT_THAT(ints(apply(Op::MatMul, {pair, Tensor::list({-1, 1})})), Optional(ElementsAre(1)));
  EXPECT_THAT(ints(apply(Op::Range, {Tensor::scalar(kOdd), Tensor::scalar(kOdd + 2), one})),
              Optional(ElementsAre(kOdd, kOdd + 1)));
}

TEST(Evaluate, FollowsOldOpsets) {
  EXPECT_THAT(ints(evaluate_last("int32[2,2] a = {0, 0, 0, 0}, int32[2] b = {1, 2}",
                                 "y = Add<broadcast = 1, axis = 0>(a, b)", 6)),
              Optional(ElementsAre(1, 1, 2, 2)));
  const auto softmax = [](int opset) {
    return evaluate_last("float[1,2,2] a = {0, 0, 0, 0}", "y = Softmax<axis = 1>(a)", opset).value().front().value();
  };
  EXPECT_TRUE(all_equal(softmax(11), 0.25));
  EXPECT_TRUE(all_equal(softmax(13), 0.5));
}

TEST(Evaluate, MovesPackedElementsAndStrings) {
  const Tensor nibbles = tensor_of_ints(Int4, {3, 3}, Ints{-4, -3, -2, -1, 0, 1, 2, 3, 4});
  EXPECT_THAT(ints(apply(Op::Transpose, {nibbles})), Optional(ElementsAre(-4, -1, 2, -3, 0, 3, -2, 1, 4)));
  const Tensor tiled = apply(Op::Tile, {Tensor::from_strings({2}, {"a", "b"}), Tensor::list({2})}).value();
  EXPECT_THAT(tiled.strings(), ElementsAre("a", "b", "a", "b"));
}

TEST(Evaluate, DerivesWeightsWithoutReadingThem) {
  int reads = 0;
  const Tensor weight = watched({300, 200}, reads);
  const Tensor transposed = apply(Op::Transpose, {weight}).value();
  const Tensor scaled = apply(Op::Mul, {transposed, Tensor::scalar(3.0F)}).value();
  const Tensor joined = apply(Op::Concat, {scaled, scaled}, {{"axis", int64_t{1}}}).value();
  const Tensor half = apply(Op::Cast, {joined}, {cast_to(Float16)}).value();
  const Tensor flat = apply(Op::Flatten, {half}, {{"axis", int64_t{0}}}).value();
  EXPECT_EQ(flat.dims(), Ints({1, 120000}));
  EXPECT_EQ(reads, 0);
  EXPECT_TRUE(all_equal(flat, 3));
  EXPECT_EQ(reads, 2);
}

TEST(Evaluate, SizesHugeResultsWithoutComputingThem) {
  const Tensor huge = apply(Op::ConstantOfShape, {Tensor::list({1 << 20, 1 << 20})}).value();
  EXPECT_EQ(huge.byte_size(), uint64_t{1} << 42);
  EXPECT_EQ(apply(Op::Tile, {huge, Tensor::list({2, 1})}).value().byte_size(), uint64_t{1} << 43);
  EXPECT_THAT(ints(apply(Op::Shape, {huge})), Optional(ElementsAre(1 << 20, 1 << 20)));
  EXPECT_FALSE(apply(Op::Slice, {huge, Tensor::list({0, 0}), Tensor::list({1, 1})}));
  EXPECT_FALSE(apply(Op::ReduceSum, {huge}));
  EXPECT_FALSE(apply(Op::NonZero, {huge}));
  EXPECT_FALSE(apply(Op::Cast, {huge}, {cast_to(Int32)}));
}

TEST(Evaluate, RefusesALongProductBeforeReadingIt) {
  int reads = 0;
  const Tensor matrix = watched({2000, 2000}, reads);
  EXPECT_FALSE(apply(Op::MatMul, {matrix, matrix}));
  EXPECT_EQ(reads, 0);
}

TEST(Evaluate, BoundsASumThatNamesOneWeightAgainAndAgain) {
  int reads = 0;
  const Tensor weight = watched({1 << 16}, reads);
  EXPECT_TRUE(apply(Op::Sum, std::vector(8, weight)));
  EXPECT_FALSE(apply(Op::Sum, std::vector(30000, weight)));
  EXPECT_EQ(reads, 0);
}

TEST(Evaluate, BoundsWhatResizeMakesOnItsWay) {
  constexpr std::string_view kResize = R"(y = Resize(a, "", "", sizes))";
  const std::string constants = fmt::format("float[1,16] a = {{{}}}, int64[2] sizes = {{1024, 1}}", repeated("1", 16));
  EXPECT_EQ(reason(evaluate_last(constants, kResize, 21, {.max_bytes = 1 << 17})), "evaluated");
  EXPECT_THAT(reason(evaluate_last(constants, kResize, 21, {.max_bytes = 1 << 15})), HasSubstr("too much memory"));
}

TEST(Evaluate, ChargesALoopForTheSizeOfItsNodes) {
  const auto run = [](std::string_view nodes) {
    return reason(evaluate_last(R"(int64 n = {100}, float[0] a = {})",
                                fmt::format(R"(y = Loop(n, "", a) <body = b (int64 i, bool c, float[] v)
                                    => (bool c, float[] w) {{ {} }}>)",
                                            nodes),
                                21, {.max_work = 1 << 20}));
  };
  EXPECT_EQ(run("w = Concat<axis = 0>(v, v)"), "evaluated");
  EXPECT_THAT(run(fmt::format("w = Concat<axis = 0>({})", repeated("v", 1000))), HasSubstr("too much work"));
  EXPECT_THAT(run(fmt::format("w = Constant<value_floats = [{}]>()", repeated("1.0", 20000))),
              HasSubstr("too much work"));
}

constexpr std::string_view kCountingLoop = R"(y = Loop(n, yes, zero) <body = b (int64 i, bool c, int64 sum)
    => (bool d, int64 next) { d = Identity(c)  next = Add(sum, i) }>)";

TEST(Evaluate, BoundsTheWorkOfALoop) {
  const auto count_to = [](int64_t n, const Limits& limits) {
    return evaluate_last(fmt::format("int64 n = {{{}}}, bool yes = {{1}}, int64 zero = {{0}}", n), kCountingLoop, 21,
                         limits);
  };
  EXPECT_THAT(ints(count_to(100, {.max_work = 1 << 20})), Optional(ElementsAre(4950)));
  EXPECT_THAT(reason(count_to(int64_t{1} << 62, {.max_work = 1 << 20})), HasSubstr("too much work"));
  const std::stop_source source;
  source.request_stop();
  EXPECT_THROW(reason(count_to(100, {.stop = source.get_token()})), Cancelled);
}

TEST(Evaluate, BoundsTheMemoryOfALoop) {
  EXPECT_THAT(reason(evaluate_last("int64 n = {60}, float[1] a = {1}", R"(y = Loop(n, "", a) <body = b (int64 i, bool c,
                  float[] v) => (bool d, float[] w) { d = Identity(c)  w = Concat<axis = 0>(v, v) }>)",
                                   21, {.max_bytes = 1 << 16})),
              HasSubstr("too much memory"));
}

TEST(Evaluate, GivesThoseOutputsOfABranchThatAreKnown) {
  const Results results = evaluate_last("bool yes = {1}, int64 a = {3}", R"(z, y = If(yes) <
      then_branch = t () => (int64 p, float q) { p = Neg(a)  q = Neg(x) },
      else_branch = e () => (int64 r, float s) { r = Abs(a)  s = Abs(x) }>)")
                              .value();
  EXPECT_THAT(ints(results[0]), Optional(ElementsAre(-3)));
  EXPECT_FALSE(results[1]);
}

TEST(Evaluate, FindsSequencesThroughTheirProducers) {
  constexpr std::string_view kConstants = "int64[3] a = {5, 6, 7}, int64 last = {-1}, int64 n = {3}";
  EXPECT_THAT(ints(evaluate_last(kConstants, "s = SplitToSequence(a)  t = SequenceErase(s)  y = SequenceAt(t, last)")),
              Optional(ElementsAre(6)));
  EXPECT_THAT(ints(evaluate_last(kConstants, R"(e = SequenceEmpty<dtype = 7>()
      s = Loop(n, "", e) <body = b (int64 i, bool c, seq(int64) v) => (bool d, seq(int64) w) {
        d = Identity(c)  w = SequenceInsert(v, i) }>
      t = SequenceMap(s, last) <body = m (int64 p, int64 q) => (int64 r) { r = Mul(p, q) }>
      y = ConcatFromSequence<axis = 0, new_axis = 1>(t))")),
              Optional(ElementsAre(0, -1, -2)));
  EXPECT_THAT(reason(evaluate_last(kConstants, "s = SequenceConstruct(x)  y = SequenceLength(s)")),
              HasSubstr("not constant"));
}

TEST(Evaluate, DoesNotMistakeAnOptionalForItsTensor) {
  EXPECT_FALSE(evaluate_last("int64 a = {4}", "y = Optional(a)"));
  EXPECT_FALSE(evaluate_last("int64 a = {4}", "o = Optional(a)  y = Identity(o)"));
  EXPECT_THAT(ints(evaluate_last("int64 a = {4}", "o = Optional(a)  y = OptionalGetElement(o)")),
              Optional(ElementsAre(4)));
}

TEST(Evaluate, FollowsALongChainWithoutRecursion) {
  std::string nodes = "s0 = SequenceConstruct(a)\n";
  for (int i = 1; i <= 30000; ++i) nodes += fmt::format("s{} = Identity(s{})\n", i, i - 1);
  EXPECT_THAT(ints(evaluate_last("int64 a = {4}", nodes + "y = SequenceLength(s30000)")), Optional(ElementsAre(1)));
}

TEST(Evaluate, AppliesAnOperatorThroughItsFunctionBody) {
  EXPECT_THAT(ints(apply(Op::CenterCropPad, {Tensor::list({1, 2, 3, 4}), Tensor::list({2})})),
              Optional(ElementsAre(2, 3)));
}

}  // namespace
}  // namespace onnxmill::eval
