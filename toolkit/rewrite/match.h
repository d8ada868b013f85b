// Helpers for recognising a piece of a graph.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ir/model.h"
#include "rewrite/observer.h"

namespace onnxmill {

class Rewriter;

/// Whether patterns must leave the node as it is and not look through it: it or an output is kept, or it has an
/// attribute that only the caller of its function knows. Since a pattern has to ask this about each node that it
/// matches, this is also how an observer learns which those are.
inline bool is_protected(const Node& node) {
  if (RewriteObserver* observer = node.graph().model().observer) observer->examined(node, /*is_shared=*/false);
  for (const Value* output : node.outputs()) {
    if (output && output->kept) return true;
  }
  return node.kept || (node.has_references() && node.graph().function());
}

/// The unprotected node of operator `op` whose first output is `value`, or null. Takes null. The node may be in an
/// enclosing graph.
Node* producer(const Value* value, Op op);

/// The same, but only if `value` has one use, in its own graph, so that the node goes when its user is replaced.
Node* sole_producer(const Value* value, Op op);
/// Gives a node of whichever operator it is.
Node* sole_producer(const Value* value);

/// The same, for the step that takes a pattern past its root: if other readers are all that is in the way, says so.
Node* sole_producer(const Value* value, Op op, Rewriter& rewriter);

/// For a new node that differs from this one in one attribute. The node must have no subgraphs.
std::vector<Attribute> attributes_except(const Node& node, std::string_view name);

/// The two inputs of a binary node, the one that was asked for first.
struct Operands {
  Value* matched;
  Value* other;
};

/// For commutative operators: finds an input for which `test` holds, trying the second input first.
template <class Test>
std::optional<Operands> either_input(const Node& node, Test test) {
  if (node.inputs().size() != 2) return std::nullopt;
  if (test(node.input(1))) return Operands{node.input(1), node.input(0)};
  if (test(node.input(0))) return Operands{node.input(0), node.input(1)};
  return std::nullopt;
}

}  // namespace onnxmill
