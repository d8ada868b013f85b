#pragma once

#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <span>
#include <string_view>

#include "rules/operand.h"

namespace onnxmill::rules {

/// A node of the model as it would be written at some opset.
struct NodeView {
  Op op = Op::Unknown;
  int opset = 0;
  std::span<const Attribute> attributes;
  absl::InlinedVector<Operand, 4> inputs;

  /// At its own opset.
  static NodeView of(const Node& node);

  Operand input(size_t slot) const { return slot < inputs.size() ? inputs[slot] : Operand(); }
  /// The attribute, or else its default. It holds nothing if there is neither.
  AttributeValue attribute(std::string_view name, Rewriter& rewriter) const;
  /// Covers those that the standard gives only in words, such as strides of 1.
  AttributeValue default_of(std::string_view name, Rewriter& rewriter) const;
  /// Whether two values of the attribute or input `name` mean the same, as the axes -1 and 1 of a matrix do.
  bool agree(std::string_view name, const AttributeValue& a, const AttributeValue& b, Rewriter& rewriter) const;
};

/// Whether an attribute or input of this name may spell one meaning in several ways.
inline bool names_axes(std::string_view name) { return name == "axis" || name == "axes"; }
/// Empty for a custom operator.
std::string_view input_name(Op op, int opset, size_t slot);

/// Whether the order of the node's inputs does not matter, and they are few enough to try each order.
bool may_permute_inputs(const Node& node);
bool same_operator(const Node& a, const Node& b);

}  // namespace onnxmill::rules
