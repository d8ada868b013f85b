// onnxmill with more passes: some that verification has to catch, and one that calibrates.
#include <algorithm>
#include <vector>

#include "cli/onnxmill.h"
#include "ir/numbers.h"
#include "runtime/sampler.h"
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

void cap_relus(PassContext& context) {
  std::vector<Node*> relus;
  std::vector<const Value*> results;
  for (Node& node : context.model().graph()) {
    if (node.is(Op::Relu)) results.push_back(relus.emplace_back(&node)->output());
  }
  std::vector<double> largest(relus.size());
  const size_t samples = context.sampler().observe(context.model(), results, [&](std::span<const Tensor> values) {
    for (size_t i = 0; i < values.size(); ++i) {
      for (const double number : to_doubles(values[i]).value_or(std::vector<double>()))
        largest[i] = std::max(largest[i], number);
    }
  });
  if (samples == 0) throw ModelError("there are no inputs to calibrate with");
  Rewriter& rewriter = context.rewriter();
  for (size_t i = 0; i < relus.size(); ++i) {
    rewriter.insert_before(*relus[i]);
    const auto bound = [&](double number) { return rewriter.constant(scalar_of(ElementType::Float32, number)); };
    rewriter.replace(relus[i]->output(), rewriter.emit(Op::Clip, {relus[i]->input(0), bound(0), bound(largest[i])}));
    context.count_changes();
  }
  rewriter.sweep();
}

PassRecord calibrate_relus() {
  return {.name = "calibrate_relus",
          .summary = "Caps each Relu at the largest result that it gives on the user's inputs.",
          .create = [](const Options& /*options*/) { return cap_relus; },
          .reads_samples = true};
}

}  // namespace
}  // namespace onnxmill

int main(int argc, char** argv) {
  onnxmill::PassRegistry passes = onnxmill::builtin_passes();
  passes.add(onnxmill::mistake_relu_for_abs("mistake_relu_for_abs"));
  passes.add(onnxmill::mistake_relu_for_abs("repeat_the_mistake"));
  passes.add(onnxmill::shrink_negations());
  passes.add(onnxmill::calibrate_relus());
  return onnxmill::onnxmill_main(argc, argv, passes);
}
