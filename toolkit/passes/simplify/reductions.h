// The Reduce operators, ArgMax and ArgMin, whichever way an opset spells their axes.
#pragma once

#include <optional>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

inline constexpr Trait kReduction = Trait::Reduces | Trait::FindsIndex;

inline bool is_reduction(const Node& node) { return has(node, kReduction); }
bool keeps_reduced_axes(const Node& reduction);

/// An empty list stands for all axes. Nothing if they are not constant, or if it reduces none.
std::optional<Ints> reduced_axes(const Node& reduction);

/// The same axes, all written out and counted from the front. Needs the rank.
std::optional<Ints> listed_axes(const Node& reduction, Rewriter& rewriter);

/// The same reduction of another tensor, over other axes.
Value* emit_reduction(const Node& reduction, Value* input, const Ints& axes, Rewriter& rewriter);

}  // namespace onnxmill::passes
