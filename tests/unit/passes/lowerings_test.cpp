#include "passes/lower/lowerings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "eval/frame.h"
#include "ir/numbers.h"
#include "models.h"
#include "schema/signature.h"

namespace onnxmill::lower {
namespace {

/// A graph of one node. Its inputs have defaults, so that nothing folds and there is something to evaluate it on.
struct Sample {
  std::string_view graph;
  int first_opset = 7;
  int last_opset = kNewestOpset;
};

constexpr Sample kSamples[] = {
    {"(float[2,2,3] t = {1,2,3,4,5,6,6,5,4,3,2,1}, int64[4] s = {2,1,2,3}) => (y) { y = AffineGrid(t, s) }"},
    {R"((float[1,2,2,2] q = {1,2,3,4,-1,0,1,2}, float[1,1,2,2] k = {1,0,0,1}, bool[2,2] m = {0,0,1,1}) => (y) {
        y = Attention(q, k, k, m) })"},
    {"(int8[2] x = {-1, 3}) => (y) { y = BitCast <to = 2> (x) }"},
    {"(int32[2] x = {-1, 3}) => (y) { y = BitwiseNot(x) }"},
    {"(float[2] x = {1.5, 3}, int32 like = {0}) => (y) { y = CastLike(x, like) }"},
    {"(float[2] x = {1000, 3}, float8e4m3fn like = {0}) => (y) { y = CastLike <saturate = 0> (x, like) }", 19},
    {"(float[2] x = {-1, 2}) => (y) { y = Celu <alpha = 2.0> (x) }"},
    {"(int64[2] s = {2, 3}) => (y) { y = ConstantOfShape <value = int32[1] {7}> (s) }"},
    {"(int64[2,2] x = {1,2,3,4}) => (y) <int64 axis = {0}> { y = CumSum <reverse = 1> (x, axis) }"},
    {"(int8[2] x = {-9, 5}, float s = {0.5}, int8 z = {1}) => (y) { y = DequantizeLinear(x, s, z) }"},
    {"(int8[4] x = {1,2,3,4}, float[2] s = {1, 2}) => (y) { y = DequantizeLinear <axis = 0, block_size = 2> (x, s) }",
     21},
    {"(float[2,1] x = {1, 2}, int64[3] s = {2, 1, 3}) => (y) { y = Expand(x, s) }"},
    {"(float[2,2] x = {1,2,3,4}, int64[1,2] i = {-1, 0}) => (y) { y = GatherElements(x, i) }"},
    {"(float[2] x = {-1, 2}) => (y) { y = Gelu(x) }"},
    {R"((float[1,1,2,2] x = {1,2,3,4}, float[1,1,1,2] g = {0.2,-0.4}) => (y) { y = GridSample <mode = "bicubic"> (x, g) })",
     16, 19},
    {R"((float[1,1,2,2] x = {1,2,3,4}, float[1,1,1,2] g = {0.2,-0.4}) => (y) { y = GridSample <mode = "cubic"> (x, g) })",
     20},
    {R"((float[1,4,1] x = {1,2,3,7}, float[4] s = {1,2,3,4}) => (y) { y = GroupNormalization <num_groups = 2> (x, s, s) })",
     21},
    {"(float[2] x = {-1, 2}) => (y) { y = HardSwish(x) }"},
    {"(float[3] x = {inf, 1, -inf}) => (y) { y = IsInf <detect_negative = 0> (x) }"},
    {"(float16[2] x = {31744, 0}) => (y) { y = IsInf(x) }", 20},
    {"(float[3] x = {inf, 1, nan}) => (y) { y = IsNaN(x) }"},
    {"(float8e4m3fn[2] x = {127, 1}) => (y) { y = IsNaN(x) }", 20},
    {"(float[2,2] x = {1,2,3,7}, float[2] s = {1, 2}) => (y, m, d) { y, m, d = LayerNormalization(x, s, s) }"},
    {"(float[2,2] x = {1,2,3,7}) => (y) { y = MeanVarianceNormalization <axes = [1]> (x) }"},
    {"(float[2] x = {-1, 2}) => (y) { y = Mish(x) }"},
    {"(int32[2] x = {-7, 7}, int32[2] d = {3, -3}) => (y) { y = Mod(x, d) }"},
    {"(float[3] x = {-99, 1.25, 99}, float s = {0.5}, int8 z = {1}) => (y) { y = QuantizeLinear(x, s, z) }"},
    {"(float a = {1}, float b = {3.5}, float c = {0.75}) => (y) { y = Range(a, b, c) }"},
    {"(float[2,2] x = {1,2,3,7}, float[2] s = {1, 2}) => (y) { y = RMSNormalization(x, s) }"},
    {"(float[4] x = {0.5, 1.5, -2.5, 2.6}) => (y) { y = Round(x) }"},
    {"(float[1,3] c = {1,2,3}, float[1,1] u = {9}, int64[1] i = {1}) => (y) { y = TensorScatter <axis = 1> (c, u, i) "
     "}"},
    {"(float[2] x = {0.5, 2}) => (y) { y = ThresholdedRelu(x) }"},
    {"(float[2,2] x = {1,2,3,4}, int64 k = {1}) => (y) { y = Trilu(x, k) }"},
};

std::vector<Tensor> results_of(const Graph& graph) {
  eval::Data arguments;
  for (const Port& port : graph.inputs()) arguments.emplace_back(*port.value->initializer());
  const eval::Limits limits;
  eval::Budget budget(limits);
  std::vector<Tensor> results;
  for (const eval::Datum& output : eval::Frame(graph, arguments, nullptr, budget).outputs()) {
    results.push_back(output.tensor.value());
  }
  return results;
}

void expect_near(const Tensor& got, const Tensor& wanted) {
  ASSERT_EQ(got.type(), wanted.type());
  ASSERT_EQ(got.dims(), wanted.dims());
  EXPECT_THAT(to_doubles(got).value(),
              testing::Pointwise(testing::NanSensitiveDoubleNear(1e-5), to_doubles(wanted).value()));
}

/// Gives false if the opset does not have the operator.
bool check_lowering(const Sample& sample, int opset) {
  const auto model = model_of(fmt::format("g {}", sample.graph), opset);
  Node& node = *model->graph().first_node();
  const Op op = node.op();
  if (!schema::signature(node)) return false;
  const std::vector<Tensor> wanted = results_of(model->graph());

  Rewriter rewriter(*model);
  Builder build(rewriter);
  rewriter.insert_before(node);
  rewriter.replace_outputs(node, spell_out(build, node));
  rewriter.sweep();

  schema::check_signatures(*model);
  for (const Node& written : model->graph())
    EXPECT_TRUE(!written.is(op) && !written.is(Op::Unknown)) << written.op_type();
  // The evaluator refuses operands, types and attributes that the opset does not allow.
  const std::vector<Tensor> got = results_of(model->graph());
  for (size_t i = 0; i < wanted.size(); ++i) expect_near(got.at(i), wanted[i]);
  return true;
}

TEST(Lowerings, GiveTheOperatorsResultsAtEveryOpsetThatHasIt) {
  for (const Sample& sample : kSamples) {
    int checked = 0;
    for (int opset = sample.first_opset; opset <= sample.last_opset; ++opset) {
      SCOPED_TRACE(fmt::format("opset {}: {}", opset, sample.graph));
      EXPECT_NO_THROW(checked += check_lowering(sample, opset) ? 1 : 0);
    }
    EXPECT_GT(checked, 0) << sample.graph;
  }
}

TEST(Lowerings, RefuseAnOperatorThatNoOthersSpellOut) {
  const auto model = model_of("g (float[2] x) => (y) { y = Sin(x) }");
  Rewriter rewriter(*model);
  Builder build(rewriter);
  rewriter.insert_before(*model->graph().first_node());
  EXPECT_THROW(spell_out(build, *model->graph().first_node()), Unsupported);
}

}  // namespace
}  // namespace onnxmill::lower
