// Before: 0.5 * x * (1 + Erf(x / sqrt 2)), or the same around Tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))
// After:  Gelu(x)
//
// Declines below opset 20, in double, and where a constant is off by more than the rounding of its type.

#include "passes/composites/arithmetic.h"
#include "passes/composites/gelu.h"
#include "passes/pass.h"

namespace onnxmill::passes {
namespace {

Value* replace_gelu(Node& root, Rewriter& rewriter) {
  const auto gelu = match_gelu(root, rewriter);
  if (!gelu || !can_fuse(Op::Gelu, root, rewriter)) return nullptr;
  std::vector<Attribute> attributes;
  if (gelu->uses_tanh) attributes.emplace_back("approximate", std::string("tanh"));
  return rewriter.emit(Op::Gelu, {gelu->input}, std::move(attributes));
}

}  // namespace

PassRecord fuse_gelu() {
  return {
      .summary = "Replaces the formula of Gelu, exact or by tanh, with the operator.",
      .details =
          "Needs opset 20. The factors may come in any order and grouping. Each constant must be right to within the "
          "rounding of its type.",
      .example = R"(<ir_version: 10, opset_import: ["" : 20]>
        g (float[N,8] x) => (float[N,8] y) <float root2 = {1.4142135}, float one = {1}, float half = {0.5}> {
          a = Div(x, root2)
          b = Erf(a)
          c = Add(b, one)
          d = Mul(x, c)
          y = Mul(d, half)
        })",
      .create = from_patterns(inexact({{"gelu", {Op::Mul, Op::Div}, replace_gelu, 20}})),
  };
}

}  // namespace onnxmill::passes
