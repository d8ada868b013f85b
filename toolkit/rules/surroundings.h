// How a match lies in its graph.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "rules/match.h"

namespace onnxmill::rules {

/// Why the matched nodes cannot be taken out, if they cannot.
std::optional<std::string> why_tied_in(const Match& match);

/// A rule that names QuantizeLinear or DequantizeLinear is about such groups, so it never cuts one by accident.
bool cuts_quantized_group(const Match& match);

/// Moves the new nodes, which stand ahead of the root, behind the match's inputs and ahead of its outputs' readers.
void restore_order(const Match& match, std::span<Node* const> new_nodes);

}  // namespace onnxmill::rules
