// Before:  y, all = Loop(1, true, x) <body = (i, go, v) => (go, w, w) { w = Tanh(v) }>
// After:   y = Tanh(x)   all = Unsqueeze(y, [0])
//
// Declines unless the Loop is proven to run exactly once. Also declines if something in the body is kept, if a carried
// value is an optional, which a runtime wraps and unwraps on the way, and if Unsqueeze lacks a scan output's type.

#include <cmath>
#include <ranges>

#include "passes/pass.h"
#include "passes/simplify/reshaping.h"
#include "passes/structure/subgraphs.h"
#include "rewrite/identity.h"

namespace onnxmill::passes {
namespace {

bool runs_once(const Node& loop, const Graph& body, Rewriter& rewriter) {
  const Value* limit = loop.input(0);
  const Value* condition = loop.input(1);
  if (condition && known_number(condition, rewriter).value_or(0) == 0)
    return rewriter.decline("the condition may be false at the start");
  const double turns = limit ? known_number(limit, rewriter).value_or(0) : INFINITY;
  if (turns < 1) return rewriter.decline("the loop may run no turn");
  // Without a first condition, the standard has the body's ignored, and ONNX Runtime obeys it.
  const bool stops_itself = condition && known_number(body.outputs().front().value, rewriter) == 0;
  return turns == 1 || stops_itself || rewriter.decline("the loop may run more than one turn");
}

bool inline_single_turn(Node& loop, Rewriter& rewriter) {
  if (const auto obstacle = obstacle_to_unrolling(loop)) return rewriter.decline("{}", *obstacle);
  const Graph& body = *loop.subgraph("body");
  if (!runs_once(loop, body, rewriter)) return false;
  const std::vector carried(std::from_range, loop.inputs() | std::views::drop(2));
  for (const Port& scanned : body.outputs().subspan(1 + carried.size())) {
    if (!is_squeezable(rewriter.fact(scanned.value).element))
      return rewriter.decline("Unsqueeze lacks the type of a scan output");
  }
  if (!results_can_replace(body, loop, 1)) return rewriter.decline(kLacksIdentity);

  std::vector<Value*> results = inline_turn(loop, 0, carried, rewriter);
  for (size_t scanned = carried.size(); scanned < results.size(); ++scanned) {
    results[scanned] = rewriter.emit_with(Op::Unsqueeze, results[scanned], {{"axes", {0}}}).output();
  }
  rewriter.replace_outputs(loop, results);
  return true;
}

}  // namespace

PassRecord inline_loops() {
  return {
      .summary = "Replaces a Loop that runs exactly once by its body.",
      .details =
          "That is the case if its trip count is 1, or if its body always ends the loop. The trip count and the first "
          "condition may be constants or follow from shapes. Each scan output gets a leading axis of size 1.",
      .example = R"(g (float[N] x) => (float[N] y) <int64 once = {1}, bool go = {1}> {
        y = Loop(once, go, x) <body = turn (int64 i, bool on, float[N] before) => (bool still_on, float[N] after) {
          still_on = Identity(on)
          after = Tanh(before)
        }>
      })",
      .create = from_patterns({{"single_turn", {Op::Loop}, inline_single_turn}}),
  };
}

}  // namespace onnxmill::passes
