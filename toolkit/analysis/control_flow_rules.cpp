
#include <algorithm>

#include "analysis/inference.h"

namespace onnxmill {
namespace {

/// A body is inferred again each time that a guess about it fails, which multiplies up in nested loops.
constexpr int kDeepestGuessingLoop = 2;
constexpr int kMaxGuesses = 3;

PartialFact type_only(const Fact& fact) { return {.element = fact.element, .container = fact.container}; }

/// Weakens `found` to what holds of `other` too. Gives true if it had to.
bool widen(PartialFact& found, const Fact& other) {
  found.contents.reset();
  if (!found.shape) return false;
  if (other.rank() != std::ssize(*found.shape)) {
    found.shape.reset();
    return true;
  }
  bool widened = false;
  for (size_t axis = 0; axis < other.shape->size(); ++axis) {
    std::optional<Dim>& dim = (*found.shape)[axis];
    if (dim && *dim != (*other.shape)[axis]) {
      dim.reset();
      widened = true;
    }
  }
  return widened;
}

void infer_if(Inference& inference, const Graph& then_branch, const Graph& else_branch, const InferSubgraph& infer) {
  const std::vector<const Fact*> if_true = infer(then_branch, {});
  const std::vector<const Fact*> if_false = infer(else_branch, {});
  if (if_true.size() != inference.outputs.size() || if_false.size() != inference.outputs.size()) return;
  for (size_t index = 0; index < inference.outputs.size(); ++index) {
    inference.outputs[index] = PartialFact::of(*if_true[index]);
    widen(inference.outputs[index], *if_false[index]);
  }
}

int nesting_depth(const Graph& graph) { return graph.parent() ? 1 + nesting_depth(*graph.parent()) : 0; }

// Guesses that the carried values keep their first shapes, and gives up what the body does not bear out.
void infer_loop(Inference& inference, const Graph& body, const InferSubgraph& infer) {
  constexpr size_t kFirstCarried = 2;
  const size_t carried = std::max(inference.inputs.size(), kFirstCarried) - kFirstCarried;
  if (body.inputs().size() != carried + kFirstCarried || body.outputs().size() != inference.outputs.size() + 1 ||
      inference.outputs.size() < carried) {
    infer(body, {});
    return;
  }
  // Runtimes give the turn and the condition whichever of the shapes [] and [1] the body declares.
  std::vector<PartialFact> inputs = {{.element = ElementType::Int64}, {.element = ElementType::Bool}};
  if (const auto& declared = body.inputs().front().declaration.type.shape; declared && declared->empty()) {
    inputs.front().shape.emplace();
  }
  for (size_t index = 0; index < carried; ++index) {
    const Fact& first = inference.input(kFirstCarried + index);
    inputs.push_back({first.element, first.shape.transform(partial), std::nullopt, first.container});
  }

  std::vector<const Fact*> results;
  int guesses = nesting_depth(body) <= kDeepestGuessingLoop ? kMaxGuesses : 0;
  for (bool widened = true; widened; --guesses) {
    for (size_t index = 0; guesses == 0 && index < carried; ++index) inputs[kFirstCarried + index].shape.reset();
    results = infer(body, inputs);
    widened = false;
    for (size_t index = 0; index < carried; ++index)
      widened |= widen(inputs[kFirstCarried + index], *results[1 + index]);
  }
  for (size_t index = 0; index < inference.outputs.size(); ++index) {
    // After no turn at all, not even the rank of a scan output is certain.
    const Fact& result = *results[1 + index];
    inference.outputs[index] =
        index < carried && !inputs[kFirstCarried + index].container ? inputs[kFirstCarried + index] : type_only(result);
  }
}

/// Each input and output of a Scan's body has the element type of the node's.
void infer_scan(Inference& inference, const Graph& body, const InferSubgraph& infer) {
  std::vector<PartialFact> inputs;
  if (body.inputs().size() == inference.inputs.size()) {
    for (const Fact* input : inference.inputs) inputs.push_back(type_only(*input));
  }
  const std::vector<const Fact*> results = infer(body, inputs);
  if (results.size() != inference.outputs.size()) return;
  std::ranges::transform(results, inference.outputs.begin(), [](const Fact* fact) { return type_only(*fact); });
}

}  // namespace

void infer_control_flow(Inference& inference, const InferSubgraph& infer_subgraph) {
  const Node& node = inference.node;
  const Graph* body = node.subgraph("body");
  const Graph* then_branch = node.subgraph("then_branch");
  const Graph* else_branch = node.subgraph("else_branch");
  if (node.is(Op::If) && then_branch && else_branch)
    return infer_if(inference, *then_branch, *else_branch, infer_subgraph);
  if (node.is(Op::Loop) && body) return infer_loop(inference, *body, infer_subgraph);
  if (node.is(Op::Scan) && body) return infer_scan(inference, *body, infer_subgraph);
  for (const Graph* subgraph : node.subgraphs()) infer_subgraph(*subgraph, {});
}

}  // namespace onnxmill
