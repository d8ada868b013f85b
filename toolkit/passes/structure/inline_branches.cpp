// Before:  y = If(true) <then_branch = { t = Relu(x) }, else_branch = { e = Neg(x) }>
// After:   y = Relu(x)
//
// Also takes an output out of an If whose branches both give the same outer value for it. Declines if the condition is
// not proven, if something in a branch is kept, or if a result would need an Identity that the opset lacks.

#include "passes/pass.h"
#include "passes/structure/subgraphs.h"
#include "rewrite/identity.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

/// Null if the branch does not fit the node.
const Graph* branch_of(const Node& node, bool condition) {
  const Graph* branch = node.subgraph(condition ? "then_branch" : "else_branch");
  return branch && branch->inputs().empty() && branch->outputs().size() == node.outputs().size() ? branch : nullptr;
}

bool inline_taken_branch(Node& node, Rewriter& rewriter) {
  const auto condition = known_number(node.input(0), rewriter);
  if (!condition) return rewriter.decline("the condition is not known");
  const Graph* branch = branch_of(node, *condition != 0);
  if (!branch) return rewriter.decline(kBodyMisfits);
  if (holds_anything_kept(node)) return rewriter.decline(kHoldsKept);
  if (!results_can_replace(*branch, node)) return rewriter.decline(kLacksIdentity);
  rewriter.replace_outputs(node, rewriter.inline_graph(*branch, {}));
  rewriter.erase_if_unused(node);
  return true;
}

/// The outer value that an output of the branch merely hands on, or null.
Value* handed_on(const Graph& branch, size_t index) {
  const Node* identity = producer(branch.outputs()[index].value, Op::Identity);
  return identity && &identity->input(0)->graph() != &branch ? identity->input(0) : nullptr;
}

bool bypass_common_results(Node& node, Rewriter& rewriter) {
  const Graph* then_branch = branch_of(node, true);
  const Graph* else_branch = branch_of(node, false);
  if (!then_branch || !else_branch) return rewriter.decline(kBodyMisfits);
  bool changed = false;
  for (Value* output : node.outputs()) {
    Value* common = output && output->is_used() ? handed_on(*then_branch, output->output_index()) : nullptr;
    if (!common) continue;
    if (common != handed_on(*else_branch, output->output_index())) {
      rewriter.decline("only one branch hands on that outer value");
      continue;
    }
    rewriter.replace(output, common);
    changed = true;
  }
  return changed;
}

}  // namespace

PassRecord inline_branches() {
  return {
      .summary = "Replaces an If whose condition is known by the branch that it takes.",
      .details =
          "The condition may be a constant or follow from shapes. The branch's initializers move along, and names "
          "that would clash are changed. An output for which both branches hand on the same outer value is replaced "
          "by that value, whatever the condition.",
      .example = R"(g (float[N] x) => (float[N] y) <bool training = {0}> {
        y = If(training) <
          then_branch = noisy () => (float[N] noise) { noise = RandomNormalLike(x) },
          else_branch = plain () => (float[N] rectified) { rectified = Relu(x) }>
      })",
      .create = from_patterns({
          {"known_condition", {Op::If}, inline_taken_branch, 1},
          {"common_branch_result", {Op::If}, bypass_common_results, 1},
      }),
  };
}

}  // namespace onnxmill::passes
