#include "passes/shapes/known_contents.h"

#include "ir/numbers.h"

namespace onnxmill::passes {

bool fold_known_contents(Node& node, Rewriter& rewriter) {
  if (node.is(Op::Constant)) return false;
  bool folded = false;
  for (Value* output : node.outputs()) {
    if (!output || !output->is_used()) continue;
    const Fact& fact = rewriter.fact(output);
    const auto numbers = fact.contents ? numbers_of(*fact.contents) : std::nullopt;
    const auto dims = numbers ? fact.static_shape() : std::nullopt;
    if (!numbers || !dims) continue;
    rewriter.replace(output, rewriter.constant(tensor_of_ints(fact.element, *dims, *numbers)));
    folded = true;
  }
  return folded;
}

}  // namespace onnxmill::passes
