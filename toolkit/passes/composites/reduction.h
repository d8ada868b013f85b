#pragma once

#include <optional>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// The axes of a Reduce node that keeps its dimensions, counted from the end and sorted. Takes null. Empty unless the
/// node names them.
std::optional<Ints> kept_axes(const Node* reduce, Rewriter& rewriter);

}  // namespace onnxmill::passes
