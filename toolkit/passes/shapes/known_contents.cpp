#include "passes/shapes/known_contents.h"

#include "analysis/constants.h"

namespace onnxmill::passes {

bool fold_known_contents(Node& node, Rewriter& rewriter) {
  if (node.is(Op::Constant)) return false;
  bool folded = false;
  for (Value* output : node.outputs()) {
    if (!output || !output->is_used()) continue;
    const auto contents = known_tensor(output, rewriter.fact(output));
    if (!contents) continue;
    rewriter.replace(output, rewriter.constant(*contents));
    folded = true;
  }
  return folded;
}

}  // namespace onnxmill::passes
