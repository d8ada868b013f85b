#pragma once

#include "ir/graph.h"

namespace onnxmill {

/// Puts each node after those whose outputs it or its subgraphs read, moving no more than that takes. Nested graphs
/// are not sorted. Throws ModelError if there is a cycle.
void sort_topologically(Graph& graph);

}  // namespace onnxmill
