#include "target/target.h"

#include <gtest/gtest.h>

#include "models.h"
#include "passes/registry.h"

namespace onnxmill {
namespace {

bool changes(std::string_view pass, std::string_view graph, int opset, const Target& target) {
  const auto model = model_of(graph, opset);
  PassContext context(*model, {}, {}, target);
  builtin_passes().find(pass)->create(Options())(context);
  return context.changes() > 0;
}

TEST(Target, KeepsAPassFromWritingWhatItCannotRun) {
  constexpr std::string_view kSwish = "g (float[N] x) => (float[N] y) { s = Sigmoid(x)  y = Mul(x, s) }";
  const auto without = [](ElementType type) {
    Target target;
    target.operators["Swish"].emplace_back().types.remove({&type, 1});
    return target;
  };
  EXPECT_TRUE(changes("fuse_swish", kSwish, 24, portable_target()));
  EXPECT_FALSE(changes("fuse_swish", kSwish, 25, portable_target()));
  EXPECT_FALSE(changes("fuse_swish", kSwish, 25, without(ElementType::Float32)));
  EXPECT_TRUE(changes("fuse_swish", kSwish, 25, without(ElementType::Float16)));
}

TEST(Target, WithoutAQuirkLetsThePassThroughThatItHeldBack) {
  struct Case {
    Quirk quirk;
    std::string_view pass;
    std::string_view graph;
  };
  const Case cases[] = {
      {Quirk::ClipLacksTypes, "merge_clips",
       "g (double[N] x) => (double[N] y) <double six = {6}> { r = Relu(x)  y = Min(r, six) }"},
      {Quirk::FusesSpelledOutNorms, "eliminate_no_ops",
       R"(g (float[2] x, float[2] v) => (float[2] y) <float[2] ones = {1, 1}> {
            s = Sqrt(v)  q = Div(x, s)  m = Mul(q, ones)  y = Neg(m) })"},
      {Quirk::LayerNormCancelsOnFlatRows, "fuse_layer_norm",
       R"(g (float[N,2] x) => (float[N,2] y) <int64[1] last = {-1}> {
            m = ReduceMean(x, last)  d = Sub(x, m)  q = Mul(d, d)  v = ReduceMean(q, last)  s = Sqrt(v)  y = Div(d, s) })"},
      {Quirk::MatMulCannotStretchToEmpty, "eliminate_expands",
       R"(g (float[1,2,2] a, float[N,2,2] b) => (float[N,2,2] y) { s = Shape(b)  e = Expand(a, s)  y = MatMul(e, b) })"},
      {Quirk::WindowsNeedData, "fuse_pad",
       R"(g (float[1,1,N] x, float[1,1,1] w) => (float[1,1,M] y) <int64[6] pads = {0, 0, 1, 0, 0, 1}> {
            p = Pad(x, pads)  y = Conv <kernel_shape = [1]> (p, w) })"},
  };
  for (const auto& [quirk, pass, graph] : cases) {
    Target mended = portable_target();
    mended.quirks.erase(quirk);
    EXPECT_FALSE(changes(pass, graph, 21, portable_target())) << pass;
    EXPECT_TRUE(changes(pass, graph, 21, mended)) << pass;
  }
}

}  // namespace
}  // namespace onnxmill
