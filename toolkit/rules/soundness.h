#pragma once

#include "rewrite/rewriter.h"

namespace onnxmill::rules {

/// For a node that a user has written: throws Unsupported if the types or shapes of its operands are known not to fit.
void require_sound(const Node& node, Rewriter& rewriter);

}  // namespace onnxmill::rules
