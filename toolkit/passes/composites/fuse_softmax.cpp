// With d = x - ReduceMax(x):
//
// Before: Log(Softmax(x)),   d - Log(ReduceSum(Exp(d))),   Exp(d) / ReduceSum(Exp(d))
// After:  LogSoftmax(x),     LogSoftmax(x),                Softmax(x)
//
// Declines if the Softmax has another use, and if the maximum is not subtracted, as Exp may then overflow. Below opset
// 13 the operators work on all axes from `axis` on, so a formula is only fused over the last one.

#include "passes/composites/arithmetic.h"
#include "passes/pass.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

Value* fuse_log(Node& log, Rewriter& rewriter) {
  const Node* softmax = sole_producer(log.input(0), Op::Softmax, rewriter);
  if (!softmax || !can_fuse(Op::LogSoftmax, log, rewriter)) return nullptr;
  const std::vector attributes(std::from_range, softmax->attributes());
  return rewriter.emit(Op::LogSoftmax, {softmax->input(0)}, attributes);
}

/// Gives `op` for `root`, if `total` is `ReduceSum(exp)` and `exp` is `Exp(x - ReduceMax(x))` over one axis.
Value* fuse_formula(Node& root, Op op, const Node& exp, const Node& total, Rewriter& rewriter) {
  const Node* shifted = producer(exp.input(0), Op::Sub);
  const Node* peak = shifted ? sole_producer(shifted->input(1), Op::ReduceMax) : nullptr;
  if (!peak || peak->input(0) != shifted->input(0))
    return rewriter.decline("the maximum is not subtracted, so Exp may overflow");
  const auto axes = kept_axes(peak, rewriter);
  if (!axes || axes->size() != 1 || axes != kept_axes(&total, rewriter))
    return rewriter.decline("the maximum and the sum are not over the same single axis");
  if (!can_fuse(op, root, rewriter)) return nullptr;

  int64_t axis = axes->front();
  if (root.opset() < 13) {
    const auto rank = rewriter.fact(peak->input(0)).rank();
    if (axis != -1 || !rank) return rewriter.decline("below opset 13 the axis must be the last of a known rank");
    axis += *rank;
  }
  return rewriter.emit(op, {peak->input(0)}, {{"axis", axis}});
}

Value* fuse_quotient(Node& div, Rewriter& rewriter) {
  const Node* exp = producer(div.input(0), Op::Exp);
  const Node* total = sole_producer(div.input(1), Op::ReduceSum, rewriter);
  if (!exp || !total) return nullptr;
  if (total->input(0) != exp->output()) return rewriter.decline("the sum is of another value");
  return fuse_formula(div, Op::Softmax, *exp, *total, rewriter);
}

Value* fuse_difference(Node& sub, Rewriter& rewriter) {
  const Node* log = sole_producer(sub.input(1), Op::Log, rewriter);
  const Node* total = log ? sole_producer(log->input(0), Op::ReduceSum, rewriter) : nullptr;
  const Node* exp = total ? sole_producer(total->input(0), Op::Exp) : nullptr;
  if (!exp) return nullptr;
  if (exp->input(0) != sub.input(0)) return rewriter.decline("the sum is of another value");
  return fuse_formula(sub, Op::LogSoftmax, *exp, *total, rewriter);
}

}  // namespace

PassRecord fuse_softmax() {
  return {
      .summary = "Replaces `Log(Softmax(x))` and the formulas of Softmax and LogSoftmax with the operators.",
      .details =
          "The standard defines LogSoftmax as the logarithm of Softmax. Runtimes compute it with less rounding, so a "
          "probability that would have rounded to 0 gets its true logarithm and not minus infinity.",
      .example = R"(<ir_version: 8, opset_import: ["" : 13]>
        g (float[N,8] x) => (float[N,8] y) {
          p = Softmax(x)
          y = Log(p)
        })",
      .create = from_patterns(inexact({
          {"log_of_softmax", {Op::Log}, fuse_log},
          {"softmax_formula", {Op::Div}, fuse_quotient},
          {"log_softmax_formula", {Op::Sub}, fuse_difference},
      })),
  };
}

}  // namespace onnxmill::passes
