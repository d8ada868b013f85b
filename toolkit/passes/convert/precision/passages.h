// How values cross the borders of subgraphs and functions.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ir/model.h"

namespace onnxmill::precision {

/// `to` may hold what `from` holds, or a slice or a stack of it. Either is null if it is omitted.
struct Passage {
  const Value* from;
  const Value* to;
  const Port* port;   ///< The input or output of the body that it goes through.
  const Port* group;  ///< The same for all ports that must have one type.
  /// Which input of the node `from` is; empty if it comes out of the body.
  std::optional<size_t> slot;

  /// Whether it leads from one turn of a loop to the next.
  bool goes_round() const { return !slot && to && to->is_graph_input(); }
};

/// The subgraphs of the node, or the body of the function that it calls.
std::vector<Graph*> bodies_of(const Node& node);

/// Empty unless the node is an If, Loop, Scan or SequenceMap, or calls a local function.
std::vector<Passage> passages_of(const Node& node);

}  // namespace onnxmill::precision
