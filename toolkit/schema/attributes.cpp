#include "schema/attributes.h"

#include <algorithm>

#include "schema/signature.h"

namespace onnxmill::schema {

const Attribute* effective_attribute(const Node& node, std::string_view name) {
  if (const Attribute* own = node.attribute(name)) return own->is_reference() ? nullptr : own;
  const Signature* expected = signature(node);
  const AttributeSpec* spec = expected ? expected->attribute(name) : nullptr;
  return spec && spec->default_value.type() != AttributeType::Undefined ? &spec->default_value : nullptr;
}

int64_t int_attribute(const Node& node, std::string_view name, int64_t fallback) {
  return attribute<int64_t>(node, name).value_or(fallback);
}

float float_attribute(const Node& node, std::string_view name, float fallback) {
  return attribute<float>(node, name).value_or(fallback);
}

std::string_view string_attribute(const Node& node, std::string_view name, std::string_view fallback) {
  const Attribute* found = effective_attribute(node, name);
  return found && found->get<std::string>() ? *found->get<std::string>() : fallback;
}

bool attribute_is(const Node& node, std::string_view name, const AttributeValue& value) {
  const Attribute* found = effective_attribute(node, name);
  return found && same_value(*found, Attribute({}, value));
}

std::optional<size_t> input_index(Op op, int opset, std::string_view name) {
  const Signature* expected = signature(op, opset);
  if (!expected || expected->attribute(name)) return std::nullopt;
  // TopK's attribute `k` became the input `K`.
  const std::string_view input_name = op == Op::TopK && name == "k" ? "K" : name;
  const auto found = std::ranges::find(expected->inputs, input_name, &Parameter::name);
  if (found == expected->inputs.end()) return std::nullopt;
  return static_cast<size_t>(found - expected->inputs.begin());
}

}  // namespace onnxmill::schema
