// Before:  y = com.microsoft.QuickGelu(x)
// After:   y = Mul(x, Sigmoid(Mul(x, 1.702)))
//
// Declines for a node that the target runs, and for one that passes/lower cannot spell out.
#include "ir/walk.h"
#include "passes/lower/replacement.h"
#include "passes/pass.h"
#include "support/error.h"
#include "target/acceptance.h"

namespace onnxmill::passes {
namespace {

void lower_rejected(PassContext& context) {
  Rewriter& rewriter = context.rewriter();
  Acceptance acceptance(context.target(), rewriter.facts());
  std::vector<Node*> nodes;
  for_each_node(context.model(), [&](Node& node) { nodes.push_back(&node); });
  for (Node* node : nodes) {
    throw_if_stopped(context.stop());
    const auto rejection = node->is_erased() ? std::nullopt : acceptance.of(*node);
    if (!rejection || !rejection->is_about_operator) continue;
    if (const auto refusal = lower::replace_by_lowering(*node, rewriter)) {
      rewriter.decline("{}", *refusal);
      continue;
    }
    context.count_changes();
    if (node->is(Op::OrtDynamicQuantizeLSTM))
      context.warn("DynamicQuantizeLSTM became LSTM, which does not round its inputs to 8 bits, so results differ");
  }
}

}  // namespace

PassRecord lower_operators() {
  return {
      .summary = "Replaces the nodes that the target rejects by simpler operators.",
      .details =
          "It covers the operators that the standard defines by others, ONNX Runtime's common ones, DFT by MatMul, "
          "STFT by Conv, Loop and Scan by unrolling, and simple ones such as Abs, Gemm and Split. The new nodes may be "
          "rejected in turn, so put this pass in a `repeat`.",
      .example = R"(<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
g (float[N] x) => (float[N] y) { y = com.microsoft.QuickGelu(x) })",
      .create = [](const Options& /*options*/) { return lower_rejected; },
  };
}

}  // namespace onnxmill::passes
