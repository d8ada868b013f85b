#include "pipeline/run_stage.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "io/text.h"
#include "support/error.h"

namespace onnxmill {
namespace {

using testing::ElementsAre;
using testing::Pair;
using testing::StartsWith;
using testing::ThrowsMessage;

class RunStage : public testing::Test {
 protected:
  Step step(std::string_view name, Pass pass) {
    return {.record = &records_.emplace_back(PassRecord{.name = std::string(name)}), .pass = std::move(pass)};
  }

  /// Reports a change on each of its first `times` runs.
  Step changing(std::string_view name, int times) {
    return step(name, [left = std::make_shared<int>(times)](PassContext& context) {
      if ((*left)-- > 0) context.count_changes();
    });
  }

  StageResult run(std::vector<Step> steps, const StageControls& controls = {}) {
    return run_stage(*model_, {.steps = std::move(steps)}, controls);
  }

  static std::string order_of(const StageResult& result) {
    std::string names;
    for (const PassRun& pass_run : result.runs) names += pass_run.name;
    return names;
  }

  std::deque<PassRecord> records_;
  std::unique_ptr<Model> model_ = parse_model(
      R"(<ir_version: 10, opset_import: ["": 21]> g (float x) => (float y) { [first] t = Sin(x) [last] y = Cos(t) })");
};

TEST_F(RunStage, RepeatEndsOnceEachPassHasRunInVain) {
  const StageResult result = run({{.body = {changing("a", 2), changing("b", 1), changing("c", 0)}}, changing("d", 1)});
  EXPECT_EQ(order_of(result), "abcabcad");
  EXPECT_EQ(result.passes[0].runs, 3U);
  EXPECT_EQ(result.passes[0].changes, 2U);
  EXPECT_THAT(result.warnings, ElementsAre());
}

TEST_F(RunStage, RepeatNamesWhatWouldNotSettle) {
  const StageResult result = run({{.body = {changing("a", 1), changing("b", 99)}, .max_rounds = 3}});
  EXPECT_EQ(order_of(result), "ababab");
  EXPECT_THAT(result.warnings, ElementsAre("repeat stopped at max_rounds, after 3 rounds, while b still made changes"));
}

TEST_F(RunStage, APassRemembersItsStateWithinAStage) {
  const Step count = step("count", [](PassContext& context) { context.warn(std::to_string(++context.state<int>())); });
  EXPECT_THAT(run({count, count}).warnings, ElementsAre("1", "2"));
  EXPECT_THAT(run({count}).warnings, ElementsAre("1"));
}

TEST_F(RunStage, PatternCountsGoToThePassThatAppliedThem) {
  const auto naming = [&](const std::string& pass, Op root) {
    const auto rewrite = [](Node& node, Rewriter&) { return std::exchange(node.name, "seen") != "seen"; };
    const std::vector<Pattern> patterns = {{pass, {root}, rewrite}, {"idle", {Op::Tan}, rewrite}};
    return step(pass, [patterns](PassContext& context) { context.apply(patterns); });
  };
  const StageResult result = run({naming("a", Op::Sin), naming("b", Op::Cos), naming("a", Op::Sin)});
  EXPECT_THAT(result.passes[0].patterns, ElementsAre(Pair("a", 1)));
  EXPECT_THAT(result.passes[1].patterns, ElementsAre(Pair("b", 1)));
  EXPECT_THAT(run({naming("c", Op::Sin)}, {.check_each = true}).passes[0].patterns,
              ElementsAre(Pair("c", 0), Pair("idle", 0)));
}

TEST_F(RunStage, AnErrorNamesItsPass) {
  EXPECT_THAT([&] { run({step("picky", [](PassContext&) { throw ModelError("no {}", "way"); })}); },
              ThrowsMessage<ModelError>("picky: no way"));
  EXPECT_THAT([&] { run({step("buggy", [](PassContext&) { throw std::out_of_range("oops"); })}); },
              ThrowsMessage<ModelError>("buggy: oops; this is a bug in onnxmill, which --skip buggy avoids"));
}

TEST_F(RunStage, CheckEachNamesThePassThatBrokeTheModel) {
  const Step reorder = step("reorder", [](PassContext& context) {
    Graph& graph = context.model().graph();
    graph.move(*graph.first_node(), nullptr);
  });
  EXPECT_THAT([&] { run({changing("a", 1), reorder, changing("b", 1)}, {.check_each = true}); },
              ThrowsMessage<ModelError>(StartsWith("reorder broke the model: ")));
}

TEST_F(RunStage, StopsBetweenPasses) {
  std::stop_source source;
  const Step stopper = step("a", [&](PassContext&) { source.request_stop(); });
  const Step late = step("b", [](PassContext&) { ADD_FAILURE(); });
  EXPECT_THROW(run({stopper, late}, {.stop = source.get_token()}), Cancelled);
}

TEST_F(RunStage, AChildIsFreedOfItsParentsKeepButNotOfTheFiles) {
  Node& first = *model_->graph().first_node();
  Node& last = *model_->graph().last_node();
  first.kept = first.output()->kept = true;
  const StageResult parent = run_stage(*model_, {.keep = {.values = {"t", "y"}, .ops = {"Sin", "Cos"}}});
  EXPECT_TRUE(last.kept && last.output()->kept);
  run({}, {.parent = &parent});
  EXPECT_TRUE(first.kept && first.output()->kept);
  EXPECT_FALSE(last.kept || last.output()->kept);
}

uint64_t fingerprint(const std::string& parent, const std::string& child, const PlanRequest& request = {}) {
  const std::string yaml = fmt::format("stages: {{a: {{{}}}, b: {{from: a, output: b.onnx, {}}}}}", parent, child);
  return Plan::parse(yaml, request).stage_plan(1).fingerprint;
}

TEST(Fingerprint, ChangesWithAllThatDecidesTheOutput) {
  const std::vector<uint64_t> all = {
      fingerprint("", ""),
      fingerprint("passes: [fold_constants]", ""),
      fingerprint("keep: {nodes: [a]}", ""),
      fingerprint("", "passes: [fold_constants]"),
      fingerprint("", "passes: [{repeat: [fold_constants]}]"),
      fingerprint("", "passes: [fold_constants]", {.settings = {"fold_constants.skip_const_by_size=3"}}),
      fingerprint("", "keep: {nodes: [a]}"),
      fingerprint("", "keep: {values: [a]}"),
      fingerprint("", "save: {alignment: 64}"),
      fingerprint("", "", {.external_data = ExternalData::Always}),
      fingerprint("", "verify: true"),
      fingerprint("", "verify: {rtol: 0.5}"),
  };
  EXPECT_EQ(std::unordered_set<uint64_t>(all.begin(), all.end()).size(), all.size());
}

TEST(Fingerprint, IgnoresSpellingAndHowTheParentIsWritten) {
  EXPECT_EQ(fingerprint("output: a.onnx, save: {alignment: 64}, verify: true", ""), fingerprint("", ""));
  EXPECT_EQ(fingerprint("", "passes: [{include: minimal}]", {.skips = {"lift_constants", "eliminate_dead_code"}}),
            fingerprint("", "passes: [fold_constants], save: {alignment: 4KiB}"));
}

TEST(Plan, ModelsThatMatchTheSameOverridesShareAPlan) {
  const Plan plan = Plan::parse("passes: [fold_constants]\noverrides: [{match: 'a/**', skip: fold_constants}]");
  EXPECT_EQ(&plan.stage_plan(0, "a/1.onnx"), &plan.stage_plan(0, "a/2.onnx"));
  EXPECT_EQ(&plan.stage_plan(0, "b/1.onnx"), &plan.stage_plan(0));
  EXPECT_NE(plan.stage_plan(0, "a/1.onnx").fingerprint, plan.stage_plan(0).fingerprint);
}

}  // namespace
}  // namespace onnxmill
