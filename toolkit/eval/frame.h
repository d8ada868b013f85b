#pragma once

#include <optional>
#include <unordered_map>

#include "eval/budget.h"
#include "eval/datum.h"
#include "eval/evaluate.h"
#include "ir/graph.h"

namespace onnxmill::eval {

/// The values of one run of a graph. Each is computed when it is first asked for, and is either known or not.
class Frame {
 public:
  /// The surroundings of the node that is being folded. Its tensors all come from `constants`.
  Frame(const ConstantLookup& constants, Budget& budget) : budget_(budget), constants_(&constants) {}
  /// A run of a subgraph, or without a parent of a function body. Inputs beyond `arguments` count as omitted.
  Frame(const Graph& graph, Data arguments, Frame* parent, Budget& budget);

  /// Null if it depends on something unknown.
  const Datum* find(const Value& value);
  /// All outputs of the graph, which must be known.
  Data outputs();

  /// Nothing if an operand is not known.
  std::optional<Data> evaluate(const Node& node);

 private:
  /// Empty if the value is not known.
  using Slot = std::optional<Datum>;

  /// The value's slot, or null if its producer has to run first.
  const Slot* settled(const Value& value);
  void run_producers(const Node& last);
  void record(const Node& node, std::optional<Data> results);

  Budget& budget_;
  const ConstantLookup* constants_ = nullptr;
  const Graph* graph_ = nullptr;
  Frame* parent_ = nullptr;
  std::unordered_map<const Value*, Slot> slots_;
};

}  // namespace onnxmill::eval
