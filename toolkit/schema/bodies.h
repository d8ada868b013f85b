// Definitions of operators whose function bodies in libonnx give wrong results. For schema/ only.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "ir/node.h"
#include "ir/type.h"

namespace onnxmill::schema {

/// The nodes that define `node` at `opset`, in ONNX text and under the names of the operator's formal inputs and
/// outputs. Empty where libonnx's own body serves. `types` has an entry per input.
std::optional<std::string> corrected_body(const Node& node, std::span<const Type> types, int opset);

std::string attention_body(const Node& node, std::span<const Type> types);
/// The same for what libonnx does not know yet. Empty also if too little is known of the operands.
std::optional<std::string> recent_body(const Node& node, std::span<const Type> types);

}  // namespace onnxmill::schema
