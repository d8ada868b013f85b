// For passes that take bodies apart. The ports of a subgraph are fixed while its node lives, so they edit a copy and
// give it to a new node.
#pragma once

#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// Whether a value in `graph` or nested in it must stay under its name.
bool holds_kept_values(const Graph& graph);
/// Whether a value or a node in the subgraphs of `node` must stay.
bool holds_anything_kept(const Node& node);

/// A copy that reads the same outer values and has no owner yet.
Graph& copy_of_subgraph(const Graph& graph);

/// Removes the ports of such a copy that are marked, and whatever only they needed. The inputs must be unused by then.
/// Ports past the end of a list stay.
void remove_ports(Graph& copy, const std::vector<bool>& inputs, const std::vector<bool>& outputs);

/// Gives the outputs. Unlike `Rewriter::emit_node` it keeps omitted inputs at the end, as a Loop must list two.
std::span<Value* const> emit_control_flow(Op op, const std::vector<Value*>& inputs, std::vector<Attribute> attributes,
                                          size_t output_count, Rewriter& rewriter);

}  // namespace onnxmill::passes
