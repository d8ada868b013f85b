// Before:  y = Loop(2, true, x) <body = (i, go, v) => (go, w) { w = Tanh(v) }>
// After:   y = Tanh(Tanh(x))
//
// Declines unless the number of turns is proven, and at most `max_turns`.
#include "ir/walk.h"
#include "passes/lower/lowerings.h"
#include "passes/lower/replacement.h"
#include "passes/pass.h"

namespace onnxmill::passes {
namespace {

bool unroll(Node& node, int64_t max_turns, Rewriter& rewriter) {
  try {
    Builder build(rewriter);
    if (lower::turns_of(build, node) > max_turns) return rewriter.decline("it runs more turns than max_turns");
  } catch (const Unsupported& reason) {
    return rewriter.decline("{}", reason.what());
  }
  const auto refusal = lower::replace_by_lowering(node, rewriter);
  return !refusal || rewriter.decline("{}", *refusal);
}

// The walk does not come back to the copies of a body, so each round takes one level of nested loops.
void unroll_all(PassContext& context, int64_t max_turns) {
  for (size_t before = SIZE_MAX; std::exchange(before, context.changes()) != context.changes();) {
    for_each_node(context.model(), [&](Node& node) {
      if (!node.is(Op::Loop) && !node.is(Op::Scan)) return;
      throw_if_stopped(context.stop());
      if (unroll(node, max_turns, context.rewriter())) context.count_changes();
    });
  }
}

}  // namespace

PassRecord unroll_loops() {
  return {
      .summary = "Replaces a Loop or a Scan with a fixed number of iterations by copies of its body.",
      .details =
          "The count may be a constant or follow from shapes, and a Loop's condition must always hold. A loop stays if "
          "unrolling it would take the model past a million nodes. Put the default pipeline after it, to fold the "
          "counter and store the body's weights once.",
      .options = {{.name = "max_turns",
                   .type = OptionType::Integer,
                   .summary = "A loop with more iterations stays.",
                   .default_value = int64_t{256},
                   .minimum = 1}},
      .example = R"(g (float[N] x) => (float[N] y) <int64 twice = {2}, bool go = {1}> {
        y = Loop(twice, go, x) <body = turn (int64 i, bool on, float[N] before) => (bool still_on, float[N] after) {
          still_on = Identity(on)
          after = Tanh(before)
        }>
      })",
      .create = [](const Options& options) -> Pass {
        return
            [max_turns = options.get<int64_t>("max_turns")](PassContext& context) { unroll_all(context, max_turns); };
      },
      .why_idle = "no Loop or Scan has a fixed number of turns up to max_turns",
  };
}

}  // namespace onnxmill::passes
