// Add(MatMul(x, w), b[1,1,N])            ->   Add(MatMul(x, w), b[N])
// a subgraph's output c[0,6]             ->   Identity(c)
// x * (0.5 * gate)                       ->   (x * 0.5) * gate
// y * HardSigmoid<beta = 0.5>(x)          ->   y * HardSigmoid(x)
// indices * size                         ->   indices * ((indices - indices) + size)
//
// Declines for a bias whose leading axes may add to the rank of the sum.
#include "analysis/constants.h"
#include "ir/walk.h"
#include "passes/pass.h"
#include "rewrite/identity.h"
#include "target/spellings.h"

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

Value* halve_input(Node& product, Rewriter& rewriter) {
  const auto gelu = unusual_gelu_at(product);
  if (!gelu) return nullptr;
  Value* halved = rewriter.emit(Op::Mul, {gelu->x, gelu->half});
  return rewriter.emit(Op::Mul, {halved, gelu->gate});
}

bool imply_beta(Node& gate, Rewriter& rewriter) {
  if (!resembles_hard_swish(gate)) return false;
  rewriter.remove_attribute(gate, "beta");
  return true;
}

// A runtime sees through an Expand, but not through this.
bool spread_size(Node& product, Rewriter& rewriter) {
  const auto slot = size_factor_of(product, rewriter.facts());
  if (!slot) return false;
  Value* zeros = rewriter.emit(Op::Sub, {product.input(1 - *slot), product.input(1 - *slot)});
  rewriter.set_input(product, *slot, rewriter.emit(Op::Add, {zeros, product.input(*slot)}));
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

PassRecord respell() {
  return {
      .summary = "Rewrites valid constructs that some runtimes mishandle.",
      .details = "Put it last, since the default pipeline may undo its changes.",
      .options =
          {
              {"flat_biases", OptionType::Flag, "Drop the leading axes of a row that is added to a MatMul.", true},
              {"usual_gelu", OptionType::Flag, "Reorder an unusual formula of Gelu so that it halves its input first.",
               true},
              {"hard_sigmoids", OptionType::Flag,
               "Omit the default `beta` of a HardSigmoid that could be mistaken for part of a HardSwish.", true},
              {"size_factors", OptionType::Flag,
               "Broadcast a dynamic size to a tensor's shape before it multiplies that tensor.", true},
              {"empty_outputs", OptionType::Flag, "Return a subgraph's empty constant through an Identity.", true},
          },
      .example = R"(g (float[N,4,3] x, float[3,2] w) => (float[N,4,2] y) <float[1,1,2] b = {1, 2}> {
  product = MatMul(x, w)
  y = Add(product, b)
})",
      .create = [](const Options& options) -> Pass {
        return [options](PassContext& context) {
          if (options.get<bool>("flat_biases")) context.apply({{{"flatten_bias", {Op::Add}, flatten_bias}}});
          if (options.get<bool>("usual_gelu")) context.apply({{{"halve_input", {Op::Mul}, halve_input}}});
          if (options.get<bool>("hard_sigmoids")) context.apply({{{"imply_beta", {Op::HardSigmoid}, imply_beta}}});
          if (options.get<bool>("size_factors")) context.apply({{{"spread_size", {Op::Mul}, spread_size}}});
          if (options.get<bool>("empty_outputs")) compute_empty_outputs(context);
        };
      },
  };
}

}  // namespace onnxmill::passes
