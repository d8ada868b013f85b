// A node's attributes with the schema's defaults filled in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ir/node.h"

namespace onnxmill::schema {

/// The node's own attribute, else the schema's default, else null. Also null for a reference, whose value is unknown.
const Attribute* effective_attribute(const Node& node, std::string_view name);

/// `attribute<int64_t>(node, "axis")`, `attribute<Ints>(node, "perm")`. Empty if there is no value of that type.
template <class T>
std::optional<T> attribute(const Node& node, std::string_view name) {
  const Attribute* found = effective_attribute(node, name);
  const T* value = found ? found->get<T>() : nullptr;
  return value ? std::optional<T>(*value) : std::nullopt;
}

/// `fallback` serves where the node's version of the operator has no such attribute, or gives it no default.
int64_t int_attribute(const Node& node, std::string_view name, int64_t fallback = 0);
float float_attribute(const Node& node, std::string_view name, float fallback = 0);
std::string_view string_attribute(const Node& node, std::string_view name, std::string_view fallback = "");

/// Whether the attribute is known to have this value, given or by default.
bool attribute_is(const Node& node, std::string_view name, const AttributeValue& value);

/// Many operands began as attributes and became inputs: `axes`, `split`, `pads`, `starts`, `ends`, `min`, `max`, `k`.
/// Gives the index of the input called `name` at this opset; empty if it is an attribute there, or does not exist.
std::optional<size_t> input_index(Op op, int opset, std::string_view name);

}  // namespace onnxmill::schema
