// Operators with subgraphs. For analysis/ only.
#pragma once

#include <functional>
#include <vector>

#include "analysis/inference.h"
#include "ir/graph.h"

namespace onnxmill {

/// Infers all of a subgraph from what is found for its inputs, and gives the facts of its outputs.
using InferSubgraph = std::function<std::vector<const Fact*>(const Graph&, const std::vector<PartialFact>& inputs)>;

/// For any node that has subgraphs. Each of them is inferred, last under assumptions that are proven.
void infer_control_flow(Inference& inference, const InferSubgraph& infer_subgraph);

}  // namespace onnxmill
