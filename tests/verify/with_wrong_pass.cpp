// onnxmill with more passes: some that verification has to catch, and one that calibrates.
#include <algorithm>
#include <vector>

#include "cli/onnxmill.h"
#include "ir/numbers.h"
#include "support/error.h"

namespace onnxmill {
namespace {

PassRecord mistake_relu_for_abs(const char* name) {
  const auto rewrite = [](Node& relu, Rewriter& rewriter) {
    rewriter.replace(relu.output(), rewriter.emit(Op::Abs, {relu.input(0)}));
    return true;
  };
  return {.name = name,
          .summary = "Is wrong for negative numbers.",
          .create = from_patterns({{"relu_as_abs", {Op::Relu}, rewrite}})};
}

/// Loses up to a twentieth of each number, and says so.
PassRecord shrink_negations() {
  const auto rewrite = [](Node& negation, Rewriter& rewriter) {
    rewriter.replace(negation.output(),
                     rewriter.emit(Op::Mul, {negation.input(0), rewriter.constant(Tensor::scalar(-0.95F))}));
    return true;
  };
  return {.name = "shrink_negations",
          .summary = "Is lossy.",
          .effects = {.precision = true, .limits = {.max_error = 0.06, .min_cosine = 0.99}},
          .create = from_patterns({{"shrink_negation", {Op::Neg}, rewrite}})};
}

}  // namespace
}  // namespace onnxmill

int main(int argc, char** argv) {
  onnxmill::PassRegistry passes = onnxmill::builtin_passes();
  passes.add(onnxmill::mistake_relu_for_abs("mistake_relu_for_abs"));
  passes.add(onnxmill::mistake_relu_for_abs("repeat_the_mistake"));
  passes.add(onnxmill::shrink_negations());
  return onnxmill::onnxmill_main(argc, argv, passes);
}
