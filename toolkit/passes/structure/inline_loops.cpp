// Before:  y, all = Loop(1, true, x) <body = (i, go, v) => (go, w, w) { w = Tanh(v) }>
// After:   y = Tanh(x)   all = Unsqueeze(y, [0])
//
// Declines unless the Loop is proven to run exactly once. Also declines if something in the body is kept, if a carried
// value is an optional, which a runtime wraps and unwraps on the way, and if Unsqueeze lacks a scan output's type.

#include <algorithm>
#include <cmath>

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

/// Runtimes give a body its counter and its condition as lists of one if it declares them so.
Value* first_value_of(const Port& input, const Tensor& scalar, Rewriter& rewriter) {
  const auto& shape = input.declaration.type.shape;
  return rewriter.constant(shape && !shape->empty() ? scalar.reshaped({1}) : scalar, input.value->name);
}

bool inline_single_turn(Node& loop, Rewriter& rewriter) {
  const Graph& body = *loop.subgraph("body");
  std::vector<Value*> arguments(loop.inputs().begin(), loop.inputs().end());
  arguments.resize(std::max<size_t>(arguments.size(), 2));
  if (body.inputs().size() != arguments.size() || body.outputs().size() != 1 + loop.outputs().size() ||
      body.outputs().size() + 1 < arguments.size() || std::ranges::contains(std::span(arguments).subspan(2), nullptr))
    return rewriter.decline(kBodyMisfits);
  if (!runs_once(loop, body, rewriter)) return false;
  if (holds_anything_kept(loop)) return rewriter.decline(kHoldsKept);
  const auto is_optional = [](const Port& port) { return port.declaration.type.kind == Type::Kind::Optional; };
  if (std::ranges::any_of(body.inputs(), is_optional) || std::ranges::any_of(body.outputs(), is_optional))
    return rewriter.decline("a carried value is an optional");
  for (const Port& scanned : body.outputs().subspan(arguments.size() - 1)) {
    if (!is_squeezable(rewriter.fact(scanned.value).element))
      return rewriter.decline("Unsqueeze lacks the type of a scan output");
  }
  if (!results_can_replace(body, loop, 1)) return rewriter.decline(kLacksIdentity);

  arguments[0] = first_value_of(body.inputs()[0], Tensor::scalar<int64_t>(0), rewriter);
  arguments[1] = first_value_of(body.inputs()[1], Tensor::scalar(true), rewriter);
  std::vector<Value*> results = rewriter.inline_graph(body, arguments);
  results.erase(results.begin());
  for (size_t scanned = arguments.size() - 2; scanned < results.size(); ++scanned) {
    results[scanned] = rewriter.emit_with(Op::Unsqueeze, results[scanned], {{"axes", {0}}}).output();
  }
  rewriter.replace_outputs(loop, results);
  return true;
}

}  // namespace

PassRecord inline_loops() {
  return {
      .name = "inline_loops",
      .summary = "Replaces a Loop that runs exactly one turn by its body.",
      .details =
          "Its limit is 1, or its body always ends it. The limit and the first condition may be constants or follow "
          "from shapes. Each scan output gets a leading axis of size 1.",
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
