// Runtimes turn `DequantizeLinear -> operator -> QuantizeLinear` into one integer kernel, but only in that very form.
#pragma once

#include <algorithm>

#include "ir/model.h"

namespace onnxmill {

/// The reason for which patterns decline there.
inline constexpr std::string_view kQuantizedGroup = "the nodes are part of a quantized group";

/// By name, because ONNX Runtime has operators of the same names and roles in a domain of its own.
inline bool is_quantize(const Node& node) { return node.op_type() == "QuantizeLinear"; }
inline bool is_dequantize(const Node& node) { return node.op_type() == "DequantizeLinear"; }

/// Takes null.
inline bool is_dequantized(const Value* value) {
  return value && value->producer() && is_dequantize(*value->producer());
}

inline bool reads_dequantized(const Node& node) { return std::ranges::any_of(node.inputs(), is_dequantized); }

inline bool feeds_quantize(const Node& node) {
  return std::ranges::any_of(node.outputs(), [](const Value* output) {
    return output && std::ranges::any_of(output->uses(), [](const Use& use) { return is_quantize(*use.node); });
  });
}

/// Whether the value, as it is or through a Cast, is dequantized into the weight of a matrix product. ONNX Runtime
/// fuses that only if nothing else reads the value, and fails to load the model if the value lies in an outer graph.
inline bool is_quantized_factor(const Value& value) {
  const Node* reader = value.only_user();
  if (reader && reader->is(Op::Cast)) reader = reader->output()->only_user();
  const Node* product = reader && is_dequantize(*reader) ? reader->output()->only_user() : nullptr;
  return product && (product->is(Op::MatMul) || product->is(Op::Gemm)) && product->input(1) == reader->output();
}

/// Whether the node is one end of a quantized group, or stands next to one on its floating-point side. Such a node is
/// not merged with a sibling, and nothing is moved through it.
inline bool in_quantized_group(const Node& node) {
  return is_quantize(node) || is_dequantize(node) || reads_dequantized(node) || feeds_quantize(node);
}

}  // namespace onnxmill
