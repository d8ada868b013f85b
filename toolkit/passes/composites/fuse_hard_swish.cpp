// Before: x * HardSigmoid<alpha = 1/6, beta = 1/2>(x)
// After:  HardSwish(x)
//
// Declines below opset 14, for other constants, and if the HardSigmoid has another use.

#include "passes/composites/arithmetic.h"
#include "passes/pass.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

Value* replace_hard_swish(Node& mul, Rewriter& rewriter) {
  const auto operands =
      either_input(mul, [&](const Value* value) { return sole_producer(value, Op::HardSigmoid, rewriter); });
  if (!operands) return nullptr;
  const Node& gate = *operands->matched->producer();
  if (gate.input(0) != operands->other) return rewriter.decline("the gate is of another value");
  if (!rounds_to(schema::float_attribute(gate, "alpha"), 1.0 / 6, result_type(mul, rewriter)) ||
      schema::float_attribute(gate, "beta") != 0.5F) {
    return rewriter.decline("the gate's slope and offset are not 1/6 and 1/2");
  }
  if (!can_fuse(Op::HardSwish, mul, rewriter)) return nullptr;
  return rewriter.emit(Op::HardSwish, {operands->other});
}

}  // namespace

PassRecord fuse_hard_swish() {
  return {
      .summary = "Replaces `x * HardSigmoid(x)` with HardSwish.",
      .details = "Needs opset 14. Run `fuse_hard_sigmoid` first to cover the spellings that use Clip.",
      .example = R"(<ir_version: 8, opset_import: ["" : 14]>
        g (float[N,8] x) => (float[N,8] y) {
          gate = HardSigmoid <alpha = 0.16666667, beta = 0.5> (x)
          y = Mul(x, gate)
        })",
      .create = from_patterns(inexact({{"hard_swish", {Op::Mul}, replace_hard_swish, 14}})),
  };
}

}  // namespace onnxmill::passes
