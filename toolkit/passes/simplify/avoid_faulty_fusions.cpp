// Before:  Sqrt(Add(epsilon, mean))      Mul(Div(1, n), y)               for integers
// After:   Sqrt(Add(mean, epsilon))      Mul(Div(Div(2, n), 2), y)
//
// A runtime fuses these spellings into something that computes another result. Any rewrite may give it one that the
// original did not have, so they are respelled wherever they come from.

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "passes/pass.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

bool place_epsilon(Node& root, Rewriter& rewriter) {
  if (!rewriter.target().has(Quirk::NormFusionMissesEpsilon)) return false;
  const Node* add = sole_producer(root.input(0), Op::Add);
  const auto operands = add ? either_input(*add, is_constant) : std::nullopt;
  if (!operands || !producer(operands->other, Op::ReduceMean)) return false;
  const bool is_double = rewriter.fact(add->output()).element == ElementType::Float64;
  if (!is_double && operands->other == add->input(0)) return rewriter.decline("the runtime will find the epsilon");
  // No norm is fused across a Sum.
  rewriter.set_inputs(root, {rewriter.emit(is_double ? Op::Sum : Op::Add, {operands->other, operands->matched})});
  return true;
}

Value* hide_integer_reciprocal(Node& division, Rewriter& rewriter) {
  if (!rewriter.target().has(Quirk::FusesIntegerReciprocals)) return nullptr;
  const Node* product = division.output()->only_user();
  if (!product || !product->is(Op::Mul) || !constant_equals(division.input(0), 1)) return nullptr;
  const auto one = constant_of(division.input(0));
  const auto two = one && is_integer(one->type()) ? eval::apply(Op::Add, {*one, *one}) : std::nullopt;
  if (!two) return rewriter.decline("floats may be divided in either order");
  Value* factor = rewriter.constant(*two);
  Value* doubled = rewriter.emit(Op::Div, {factor, division.input(1)});
  return rewriter.emit(Op::Div, {doubled, factor});
}

}  // namespace

PassRecord avoid_faulty_fusions() {
  return {
      .summary = "Rewrites formulas that the target's own optimizer would fuse into a wrong result.",
      .details =
          "When ONNX Runtime fuses the formula of a normalization, it replaces epsilon by a default if epsilon is the "
          "first operand of its Add, or is a double. It also turns `(1 / n) * y` into `y / n` for integers.",
      .example = R"(<ir_version: 8, opset_import: ["" : 13]>
        g (float[N,4] squares) => (float[N,1] y) <float epsilon = {0.001}> {
          mean = ReduceMean<axes = [1]>(squares)
          sum = Add(epsilon, mean)
          y = Sqrt(sum)
        })",
      .create = from_patterns({
          {"epsilon_of_a_norm", {Op::Sqrt}, place_epsilon, 8},
          {"integer_reciprocal", {Op::Div}, hide_integer_reciprocal},
      }),
  };
}

}  // namespace onnxmill::passes
