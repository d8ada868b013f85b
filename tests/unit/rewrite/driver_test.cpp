#include "rewrite/driver.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ir/invariants.h"
#include "models.h"
#include "rewrite/match.h"
#include "support/error.h"

namespace onnxmill {
namespace {

using testing::ElementsAre;

bool cancel_negations(Node& node, Rewriter& rewriter) {
  const Node* inner = producer(node.input(0), Op::Neg);
  if (inner) rewriter.replace(node.output(), inner->input(0));
  return inner != nullptr;
}

std::vector<size_t> run(Rewriter& rewriter, const std::vector<Pattern>& patterns, std::stop_token stop = {}) {
  return Driver(rewriter, patterns, std::move(stop)).run();
}

TEST(Driver, LooksAgainAtWhatAnEditMade) {
  const auto model = model_of("g (float x) => (float y) { a = Exp(x)  b = Abs(a)  y = Neg(b) }");
  const auto abs_to_neg = [](Node& node, Rewriter& rewriter) {
    rewriter.replace(node.output(), rewriter.emit(Op::Neg, {rewriter.emit(Op::Neg, {node.input(0)})}));
    return true;
  };
  Rewriter rewriter(*model);
  run(rewriter, {{"abs", {Op::Abs}, abs_to_neg}, {"neg", {Op::Neg}, cancel_negations}});
  EXPECT_EQ(count_operators(*model), (std::map<std::string, size_t>{{"Exp", 1}, {"Neg", 1}}));
  EXPECT_EQ(model->graph().outputs().front().value->name, "y");
  EXPECT_EQ(find_broken_invariant(*model), std::nullopt);
}

TEST(Driver, AnInputDoesNotTakeAnOutputsName) {
  const auto model = model_of("g (float x) => (float y) { a = Neg(x)  y = Neg(a) }");
  Rewriter rewriter(*model);
  EXPECT_THAT(run(rewriter, {{"neg", {Op::Neg}, cancel_negations}}), ElementsAre(1));
  EXPECT_THAT(print_model(*model), testing::HasSubstr("y = Identity (x)"));
  EXPECT_EQ(count_nodes(*model), 1);
}

TEST(Driver, NeitherOffersNorLooksThroughWhatIsKept) {
  for (const std::string_view name : {"a", "b"}) {
    const auto model = model_of("g (float x) => (float y) { a = Neg(x)  b = Neg(a)  y = Exp(b) }");
    value_named(*model, name)->kept = true;
    Rewriter rewriter(*model);
    EXPECT_THAT(run(rewriter, {{"neg", {Op::Neg}, cancel_negations}}), ElementsAre(0));
  }
}

TEST(Driver, FactsFollowEdits) {
  const auto model = model_of("g (float[6] x, int64[2] s) => (float[] y) { r = Reshape(x, s)  y = Neg(r) }");
  Rewriter rewriter(*model);
  EXPECT_EQ(rewriter.fact(value_named(*model, "y")).static_shape(), std::nullopt);
  rewriter.set_input(*model->graph().first_node(), 1, rewriter.constant(Tensor::list({2, -1})));
  run(rewriter, {});
  EXPECT_EQ(rewriter.fact(value_named(*model, "y")).static_shape(), (Ints{2, 3}));
}

TEST(Driver, FindsAnOperatorThatTheModelDidNotBeginWith) {
  const auto model = model_of("g (float x) => (float y) { y = Neg(x) }");
  Node& node = *model->graph().first_node();
  const auto is_offered_as = [&](Op root) {
    bool offered = false;
    const auto look = [&](Node&, Rewriter&) {
      offered = true;
      return false;
    };
    Rewriter rewriter(*model);
    run(rewriter, {{"look", {root}, look}});
    return offered;
  };
  EXPECT_FALSE(is_offered_as(Op::Abs));
  node.set_op(Op::Abs);
  EXPECT_TRUE(is_offered_as(Op::Abs));
  node.mark_unknown();
  EXPECT_TRUE(is_offered_as(Op::Unknown));
}

TEST(Driver, EmitsAndFindsAForeignOperator) {
  const auto model = parse_model(R"(<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
    g (float x) => (float y) { y = local.f(x) }
    <domain: "local", opset_import: ["" : 21]> f (x) => (y) { y = Gelu(x) })");
  const auto swap_for = [](Op op) {
    return [op](Node& node, Rewriter& rewriter) {
      rewriter.replace(node.output(), rewriter.emit(op, {node.input(0)}));
      return true;
    };
  };
  Rewriter rewriter(*model);
  run(rewriter, {{"there", {Op::Gelu}, swap_for(Op::OrtGelu)}, {"on", {Op::OrtGelu}, swap_for(Op::OrtQuickGelu)}});
  const Function& function = *model->functions().front();
  EXPECT_EQ(function.body->first_node()->operator_name(), (OperatorName{"com.microsoft", "QuickGelu"}));
  EXPECT_EQ(imported_version(function.opset_imports, "com.microsoft"), 1);
  EXPECT_EQ(imported_version(model->opset_imports, "com.microsoft"), 1);
}

TEST(Driver, NamesAPatternThatNeverSettles) {
  const auto model = model_of("g (float x) => (float y) { y = Neg(x) }");
  Rewriter rewriter(*model);
  const auto restless = [&] { run(rewriter, {{"restless", {Op::Neg}, [](Node&, Rewriter&) { return true; }}}); };
  EXPECT_THAT(restless, testing::ThrowsMessage<ModelError>(testing::HasSubstr("restless")));
}

TEST(Driver, StopsWhenAsked) {
  const auto model = model_of("g (float x) => (float y) { y = Neg(x) }");
  Rewriter rewriter(*model);
  const std::stop_source source;
  source.request_stop();
  EXPECT_THROW(run(rewriter, {}, source.get_token()), Cancelled);
}

}  // namespace
}  // namespace onnxmill
