// Before: Clip(x + 3, 0, 6) / 6,   y * Clip(x + 3, 0, 6) / 6,   Clip(a * x + b, 0, 1)
// After:  HardSigmoid(x),          y * HardSigmoid(x),          HardSigmoid(x)
//
// Declines in double, and unless the result is clipped to exactly [0, 1].

#include <cmath>

#include "analysis/constants.h"
#include "passes/composites/arithmetic.h"
#include "passes/pass.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// `Clip(slope * input + offset, 0, top)`.
struct Ramp {
  Value* input;
  double slope = 1;
  double offset = 0;
  double top = 1;
};

std::optional<double> bound(const Node& clip, std::string_view name) {
  if (const auto index = schema::input_index(Op::Clip, clip.opset(), name)) return single_number(clip.input(*index));
  return schema::attribute<float>(clip, name);
}

std::optional<Ramp> match_ramp(const Node* clip, Rewriter& rewriter) {
  if (!clip) return std::nullopt;
  const auto top = bound(*clip, "max");
  if (bound(*clip, "min") != 0 || !top || !(*top > 0))
    return rewriter.decline("the Clip does not go from 0 to a positive constant");
  Ramp ramp{.input = clip->input(0), .top = *top};
  for (int step = 0; step < 2; ++step) {
    if (const auto sum = with_number(ramp.input, Op::Add, rewriter)) {
      ramp.offset += ramp.slope * sum->number;
      ramp.input = sum->operand;
    } else if (const auto multiple = scaled(ramp.input, rewriter)) {
      ramp.slope *= multiple->number;
      ramp.input = multiple->operand;
    }
  }
  return ramp;
}

/// The ramp divided by its top; null if float attributes cannot hold it.
Value* emit_hard_sigmoid(const Ramp& ramp, Rewriter& rewriter) {
  const auto alpha = static_cast<float>(ramp.slope / ramp.top);
  const auto beta = static_cast<float>(ramp.offset / ramp.top);
  if (!std::isnormal(alpha) || !std::isfinite(beta))
    return rewriter.decline("a float cannot hold the slope or the offset");
  return rewriter.emit(Op::HardSigmoid, {ramp.input}, {{"alpha", alpha}, {"beta", beta}});
}

Value* fuse_unit_ramp(Node& clip, Rewriter& rewriter) {
  const auto ramp = match_ramp(&clip, rewriter);
  if (!ramp) return nullptr;
  if (ramp->top != 1) return rewriter.decline("the Clip does not end at 1");
  if (ramp->input == clip.input(0)) return rewriter.decline("no scale or shift comes before the Clip");
  return can_fuse(Op::HardSigmoid, clip, rewriter) ? emit_hard_sigmoid(*ramp, rewriter) : nullptr;
}

Value* fuse_scaled_ramp(Node& root, Rewriter& rewriter) {
  const auto [factors, coefficient] = product_of(root, rewriter);
  if (factors.size() > 2 || coefficient == 1) return nullptr;
  for (size_t index = 0; index < factors.size(); ++index) {
    const auto ramp = match_ramp(sole_producer(factors[index], Op::Clip, rewriter), rewriter);
    if (!ramp) continue;
    if (!rounds_to(coefficient * ramp->top, 1, result_type(root, rewriter))) {
      rewriter.decline("the factor does not scale the Clip's range to 1");
      continue;
    }
    Value* fused = can_fuse(Op::HardSigmoid, root, rewriter) ? emit_hard_sigmoid(*ramp, rewriter) : nullptr;
    if (!fused) continue;
    if (factors.size() == 2) fused = rewriter.emit(Op::Mul, {factors[1 - index], fused});
    return fused;
  }
  return nullptr;
}

}  // namespace

PassRecord fuse_hard_sigmoid() {
  return {
      .summary = "Replaces a shifted and scaled Clip with HardSigmoid.",
      .details =
          "Covers `Clip(x + 3, 0, 6) / 6` with any constants that give the range 0 to 1, also where another factor "
          "comes between the Clip and the division, as it does in a spelled-out HardSwish.",
      .example = R"(<ir_version: 8, opset_import: ["" : 13]>
        g (float[N,8] x) => (float[N,8] y) <float zero = {0}, float three = {3}, float six = {6}> {
          a = Add(x, three)
          b = Clip(a, zero, six)
          y = Div(b, six)
        })",
      .create = from_patterns(inexact({
          {"unit_ramp_to_hard_sigmoid", {Op::Clip}, fuse_unit_ramp},
          {"scaled_ramp_to_hard_sigmoid", {Op::Mul, Op::Div}, fuse_scaled_ramp},
      })),
  };
}

}  // namespace onnxmill::passes
