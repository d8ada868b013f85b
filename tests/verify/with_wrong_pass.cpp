// onnxmill with one more pass, which verification has to catch.
#include "cli/onnxmill.h"

namespace onnxmill {
namespace {

PassRecord mistake_relu_for_abs() {
  const auto rewrite = [](Node& relu, Rewriter& rewriter) {
    rewriter.replace(relu.output(), rewriter.emit(Op::Abs, {relu.input(0)}));
    return true;
  };
  return {.name = "mistake_relu_for_abs",
          .summary = "Is wrong for negative numbers.",
          .create = from_patterns({{"relu_as_abs", {Op::Relu}, rewrite}})};
}

}  // namespace
}  // namespace onnxmill

int main(int argc, char** argv) {
  onnxmill::PassRegistry passes = onnxmill::builtin_passes();
  passes.add(onnxmill::mistake_relu_for_abs());
  return onnxmill::onnxmill_main(argc, argv, passes);
}
