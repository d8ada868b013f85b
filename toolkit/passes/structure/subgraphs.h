// For passes that take bodies apart.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

inline constexpr std::string_view kHoldsKept = "something in a subgraph is kept";
inline constexpr std::string_view kBodyMisfits = "the inputs and outputs of the subgraph do not fit the node";

/// Whether a value in `graph` or nested in it must stay under its name.
bool holds_kept_values(const Graph& graph);
/// Whether a value or a node in the subgraphs of `node` must stay.
bool holds_anything_kept(const Node& node);

/// The one element of a condition or a count, be it a constant or proven from shapes. Takes null.
std::optional<double> known_number(const Value* value, Rewriter& rewriter);

/// Why copies of the body of a Loop or Scan cannot stand in for its turns, if they cannot. A runtime wraps and unwraps
/// an optional on the way, for one.
std::optional<std::string_view> obstacle_to_unrolling(const Node& node);
/// Copies the body of a Loop for one turn. Gives the carried values anew, and then an item of each scan output.
std::vector<Value*> inline_turn(const Node& loop, int64_t turn, std::vector<Value*> carried, Rewriter& rewriter);

/// Gives the outputs. Unlike `Rewriter::emit_node` it keeps omitted inputs at the end, as a Loop must list two.
std::span<Value* const> emit_control_flow(Op op, const std::vector<Value*>& inputs, std::vector<Attribute> attributes,
                                          size_t output_count, Rewriter& rewriter);

}  // namespace onnxmill::passes
