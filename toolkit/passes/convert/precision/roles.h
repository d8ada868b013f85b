// The parts that operators play in the analysis of needs.h.
#pragma once

#include <cstddef>

#include "ir/node.h"

namespace onnxmill::precision {

bool is_attention(const Node& node);
/// Sums products, as a trained layer does.
bool is_layer(const Node& node);
/// Reads rows of a constant table, as an embedding does.
bool is_lookup(const Node& node);
/// Gives numbers of an ordinary size, whatever it is given.
bool is_bounded(const Node& node);
/// Squares its operand, raises it further or exponentiates it, so that ordinary numbers can overflow or vanish.
bool is_steep(const Node& node);

/// Adds up any number of elements.
bool accumulates(const Node& node);

/// Whether the operand is a coordinate, a scale of sizes or a count, and so no part of the result.
bool is_coordinate(const Node& node, size_t slot);
/// Whether a layer multiplies by the operand, and does not just add it.
bool is_factor(const Node& layer, size_t slot);

}  // namespace onnxmill::precision
