// Add(MatMul(x, w), b[1,1,N])            ->   Add(MatMul(x, w), b[N])
// a subgraph's output c[0,6]             ->   Identity(c)
//
// Declines for a bias whose leading axes may add to the rank of the sum.
#include "analysis/constants.h"
#include "ir/walk.h"
#include "passes/pass.h"
#include "rewrite/identity.h"
#include "target/acceptance.h"

namespace onnxmill::passes {
namespace {

bool flatten_bias(Node& sum, Rewriter& rewriter) {
  const auto slot = padded_bias_of(sum);
  if (!slot) return false;
  const Tensor bias = *constant_of(sum.input(*slot));
  if (rewriter.fact(sum.input(1 - *slot)).rank() < bias.rank())
    return rewriter.decline("the bias may have more axes than the product");
  rewriter.set_input(sum, *slot, rewriter.constant(bias.reshaped({bias.count()}), sum.input(*slot)->name));
  return true;
}

void compute_empty_outputs(PassContext& context) {
  Rewriter& rewriter = context.rewriter();
  for (Graph* graph : all_graphs(context.model())) {
    for (size_t index = 0; graph->owner() && index < graph->outputs().size(); ++index) {
      const Value* output = graph->outputs()[index].value;
      if (!is_empty_constant(output) || !identity_can_give(*output)) continue;
      rewriter.insert_at_end(*graph);
      rewriter.set_output(*graph, index, rewriter.emit(Op::Identity, {rewriter.constant(*constant_of(output))}));
      context.count_changes();
    }
  }
  rewriter.sweep();
}

}  // namespace

PassRecord respell_constants() {
  return {
      .name = "respell_constants",
      .summary = "Writes constants in another way, where a runtime trips over the usual one.",
      .details = "The default pipeline may undo it, so it comes last.",
      .options =
          {
              {"flat_biases", OptionType::Flag, "Drop the leading axes of a row that is added to a MatMul.", true},
              {"empty_outputs", OptionType::Flag, "Give a subgraph's empty constant through an Identity.", true},
          },
      .example = R"(g (float[N,4,3] x, float[3,2] w) => (float[N,4,2] y) <float[1,1,2] b = {1, 2}> {
  product = MatMul(x, w)
  y = Add(product, b)
})",
      .create = [](const Options& options) -> Pass {
        return [options](PassContext& context) {
          if (options.get<bool>("flat_biases")) context.apply({{{"flatten_bias", {Op::Add}, flatten_bias}}});
          if (options.get<bool>("empty_outputs")) compute_empty_outputs(context);
        };
      },
  };
}

}  // namespace onnxmill::passes
