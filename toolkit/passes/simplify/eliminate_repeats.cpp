// Before:  a = Sign(x)   y = Sign(a)        a = Floor(x)   y = Round(a)
// After:   y = Sign(x)                      y = Floor(x)

#include "passes/pass.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

Value* drop_repeat(Node& second, Rewriter& /*rewriter*/) {
  const Node* first = second.input(0)->producer();
  if (!first || is_protected(*first)) return nullptr;
  if (first->op() != second.op() && !(has(*first, Trait::Rounds) && has(second, Trait::Rounds))) return nullptr;
  return second.input(0);
}

}  // namespace

PassRecord eliminate_repeats() {
  return {
      .summary = "Removes an operator that changes nothing the second time that it is applied.",
      .details = "Covers Abs, Relu and Sign after themselves, and Ceil, Floor and Round after any of the three.",
      .example = R"(g (float[N] x) => (float[N] y) {
        sign = Sign(x)
        y = Sign(sign)
      })",
      .create = from_patterns({{"repeated_operator", operators_with(Trait::Idempotent), drop_repeat}}),
  };
}

}  // namespace onnxmill::passes
