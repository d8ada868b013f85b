#pragma once

#include <array>

#include "passes/weights/channel_map.h"
#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// What replaces `root`, which computes `arithmetic`, once that has moved into the constants of an earlier node.
///
/// It looks back through nodes that only rearrange elements, through Split and a bias, and for a scale also through
/// Relu and MatMul, as long as nothing else reads the values on the way. Gives null and changes nothing if it finds no
/// node that can take the arithmetic.
Value* absorb_into_producer(Node& root, const ChannelArithmetic& arithmetic, Rewriter& rewriter);

/// The same for a node that combines its input with a constant.
Value* absorb_arithmetic(Node& root, Rewriter& rewriter);

/// The same, at once, for each part of a Split into many that is read by one of `operators` with a constant.
bool absorb_across_split(std::array<Op, 2> operators, Node& split, Rewriter& rewriter);

}  // namespace onnxmill::passes
