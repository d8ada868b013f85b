#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ir/clone.h"
#include "ir/invariants.h"
#include "models.h"

namespace onnxmill {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

constexpr std::string_view kBranching = R"(g (float x, bool c) => (float y) <float w = {1}> {
  a = Add(x, x)
  y = If(c) <then_branch = t () => (float p) { p = Mul(a, w) }, else_branch = e () => (float q) { q = Neg(a) }>
})";

TEST(Graph, AReadFromASubgraphIsAUse) {
  const auto model = model_of(kBranching);
  Value* a = value_named(*model, "a");
  Node& branch = *value_named(*model, "y")->producer();
  EXPECT_EQ(a->uses().size(), 2);
  EXPECT_THAT(captured_values(branch), ElementsAre(a, value_named(*model, "w")));

  model->graph().set_output(0, a);
  model->graph().erase(branch);
  EXPECT_TRUE(a->uses().empty());
  EXPECT_EQ(find_broken_invariant(*model), std::nullopt);
}

TEST(Graph, OrderHoldsHoweverOftenOneGapIsSplit) {
  const auto model = model_of(kBranching);
  Graph& graph = model->graph();
  Node* newest = graph.last_node();
  for (int turn = 0; turn < 3000; ++turn) {
    newest = &graph.insert(Op::Constant, newest);
    graph.insert(Op::Constant, graph.last_node());
    graph.insert(Op::Constant, graph.first_node());
  }
  EXPECT_EQ(graph.node_count(), 9002);
  EXPECT_EQ(find_broken_invariant(*model), std::nullopt);
}

TEST(Graph, ValuesKnowTheirPlacesAmongThePorts) {
  const auto model = model_of("g (float unused, float x) => (float a, float b, float a) { a = Neg(x)  b = Abs(x) }");
  Graph& graph = model->graph();
  Value* a = value_named(*model, "a");
  Value* b = value_named(*model, "b");
  graph.remove_inputs([](const Value& input) { return input.uses().empty(); });
  EXPECT_EQ(value_named(*model, "x")->input_position(), 0);

  graph.set_output(0, b);
  EXPECT_EQ(a->output_position(), 2);
  graph.remove_outputs([](size_t index) { return index == 1; });
  EXPECT_EQ(b->output_position(), 0);
  EXPECT_EQ(port_of(*a), &graph.outputs()[1]);
  graph.set_output(1, b);
  EXPECT_EQ(port_of(*a), nullptr);
  EXPECT_EQ(find_broken_invariant(*model), std::nullopt);
}

TEST(Invariants, FindAReadAheadOfItsDefinition) {
  const auto model = model_of(kBranching);
  model->graph().move(*value_named(*model, "a")->producer(), nullptr);
  EXPECT_THAT(find_broken_invariant(*model), Optional(HasSubstr(R"(reads "a", which its graph does not define)")));
}

TEST(Invariants, FindAReadFromASiblingBranch) {
  const auto model = model_of(kBranching);
  value_named(*model, "q")->producer()->set_input(0, value_named(*model, "p"));
  EXPECT_THAT(find_broken_invariant(*model), Optional(HasSubstr(R"(reads "p")")));
}

TEST(Invariants, FindASubgraphThatReturnsAnOuterValue) {
  const auto model = model_of(kBranching);
  value_named(*model, "q")->graph().set_output(0, value_named(*model, "a"));
  EXPECT_THAT(find_broken_invariant(*model), Optional(HasSubstr("not defined in its graph")));
}

TEST(Clone, IsEqualAndIndependentButSharesWeights) {
  const auto model = model_of(kBranching);
  const std::string before = print_model(*model);
  const auto fork = clone(*model);
  EXPECT_EQ(print_model(*fork), before);
  EXPECT_EQ(value_named(*fork, "w")->initializer()->bytes().data(),
            value_named(*model, "w")->initializer()->bytes().data());

  value_named(*fork, "q")->producer()->set_input(0, value_named(*fork, "x"));
  EXPECT_NE(print_model(*fork), before);
  EXPECT_EQ(print_model(*model), before);
  EXPECT_EQ(find_broken_invariant(*fork), std::nullopt);
}

TEST(Tensor, ARecipeIsComputedOnlyWhenRead) {
  const auto calls = std::make_shared<int>(0);
  const Tensor tensor = Tensor::recipe(ElementType::UInt8, {5000}, {}, [calls](std::span<std::byte> out) {
    ++*calls;
    std::ranges::fill(out, std::byte{7});
  });
  const Tensor matrix = tensor.reshaped({50, 100});
  EXPECT_EQ(matrix.byte_size(), 5000);
  EXPECT_EQ(*calls, 0);
  EXPECT_EQ(matrix.elements<uint8_t>()[4999], 7);
  EXPECT_EQ(*calls, 1);
}

TEST(Tensor, IdentityIsOfBitsTypeAndShape) {
  EXPECT_TRUE(Tensor::scalar(NAN).identical_to(Tensor::scalar(NAN)));
  EXPECT_FALSE(Tensor::scalar(0.0F).identical_to(Tensor::scalar(-0.0F)));
  EXPECT_FALSE(Tensor::scalar(0.0F).identical_to(Tensor::scalar(int32_t{0})));
  EXPECT_FALSE(Tensor::list({1}).identical_to(Tensor::scalar(int64_t{1})));
  EXPECT_FALSE(Tensor::from_strings({2}, {"ab", "c"}).identical_to(Tensor::from_strings({2}, {"a", "bc"})));

  Ints long_list(300'000);
  const Tensor zeros = Tensor::list(long_list);
  long_list.back() = 1;
  EXPECT_FALSE(zeros.identical_to(Tensor::list(long_list)));
}

TEST(Tensor, CountsRefuseOverflowEvenBesideAZero) {
  EXPECT_EQ(element_count(Ints{}), 1);
  EXPECT_EQ(element_count(Ints{3, 0}), 0);
  EXPECT_EQ(element_count(Ints{3, -1}), std::nullopt);
  EXPECT_EQ(element_count(Ints{0, INT64_MAX, 2}), std::nullopt);
}

}  // namespace
}  // namespace onnxmill
