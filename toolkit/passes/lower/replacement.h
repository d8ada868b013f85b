#pragma once

#include <optional>
#include <string>

#include "rewrite/rewriter.h"

namespace onnxmill::lower {

/// Puts what `spell_out` writes in the node's place, and erases the node. If that cannot be done, it leaves the graph
/// as it was, and gives the reason.
std::optional<std::string> replace_by_lowering(Node& node, Rewriter& rewriter);

}  // namespace onnxmill::lower
