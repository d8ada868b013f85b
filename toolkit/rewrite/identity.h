// `Rewriter::replace` may add an Identity, which takes sequences only from opset 14, optionals from 16, and never maps.
#pragma once

#include <string_view>

#include "ir/graph.h"

namespace onnxmill {

inline constexpr std::string_view kLacksIdentity =
    "a result would need an Identity, which the opset lacks for its type";

/// Whether an Identity can give this graph output or kept value, going by its declared type.
bool identity_can_give(const Value& output);

/// Whether the results of `body` from `first_result` on, once inlined, can replace the node's outputs. One that the
/// body merely hands on, or gives twice, may need an Identity.
bool results_can_replace(const Graph& body, const Node& node, size_t first_result = 0);

}  // namespace onnxmill
