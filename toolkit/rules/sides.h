// Reading and checking the ONNX text of a rule.
#pragma once

#include <optional>

#include "rules/rule.h"
#include "rules/source_text.h"

namespace onnxmill::rules {

/// A side that states no opset gets this one if it is valid there, or else the nearest below, or else above.
inline constexpr int kUsualOpset = 21;
inline constexpr size_t kMaxNodesOfSide = 256;

/// Fills in both sides of the rule, their correspondence and the search. Throws YamlError.
void read_sides(const SourceText& match, const SourceText& replacement, std::optional<int> opset, Rule& rule);

}  // namespace onnxmill::rules
