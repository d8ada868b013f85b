// What a graph declares of its inputs and outputs.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace onnxmill::runtime {

using Ports = std::vector<const Port*>;

/// The inputs that have no default, in order.
Ports required_inputs(const Graph& graph);

/// The type of the tensors that an input is made of: its own, or what its sequence, map or optional holds.
const Type& innermost(const Type& type);
/// Whether a declared dimension is a size. Some exporters write -1 for a dynamic one.
bool is_fixed(const Extent& extent);

}  // namespace onnxmill::runtime
