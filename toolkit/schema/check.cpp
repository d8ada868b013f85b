#include <algorithm>

#include "ir/walk.h"
#include "schema/signature.h"
#include "support/error.h"
#include "support/text.h"

namespace onnxmill::schema {
namespace {

void check_operands(const Node& node, std::string_view noun, std::span<Value* const> values, size_t least, size_t most,
                    const auto& parameter) {
  if (values.size() < least) {
    throw ModelError("the {} has {} {}s, but needs at least {}", describe(node), values.size(), noun, least);
  }
  if (values.size() > most) {
    throw ModelError("the {} has {} {}s, but takes at most {}", describe(node), values.size(), noun, most);
  }
  for (size_t index = 0; index < values.size(); ++index) {
    if (!values[index] && parameter(index)->arity == Parameter::Arity::Single) {
      throw ModelError(R"(the {} omits its required {} "{}")", describe(node), noun, parameter(index)->name);
    }
  }
}

void check_attributes(const Node& node, const Signature& expected) {
  for (const AttributeSpec& spec : expected.attributes) {
    const std::string& name = spec.default_value.name;
    const Attribute* attribute = node.attribute(name);
    if (!attribute && spec.required) throw ModelError(R"(the {} lacks the attribute "{}")", describe(node), name);
    if (attribute && !attribute->is_reference() && attribute->type() != spec.type) {
      throw ModelError(R"(the attribute "{}" of the {} has the wrong type)", name, describe(node));
    }
  }
}

/// The checker lets a variadic input be omitted, but no operator says what that means.
bool has_meaningless_gap(const Node& node, const Signature& expected) {
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (!node.input(index) && expected.input(index)->arity == Parameter::Arity::Variadic) return true;
  }
  return false;
}

void check_against(const Node& node, const Signature& expected) {
  check_operands(node, "input", node.inputs(), expected.min_inputs, expected.max_inputs,
                 [&](size_t index) { return expected.input(index); });
  check_operands(node, "output", node.outputs(), expected.min_outputs, expected.max_outputs,
                 [&](size_t index) { return expected.output(index); });
  check_attributes(node, expected);
}

void check_node(Node& node) {
  if (node.is(Op::LayerNormalization) && !signature(node)) node.set_op(Op::OrtLayerNormalization);
  const Signature* expected = signature(node);
  const auto is_defined = [&](const Attribute& attribute) { return expected->attribute(attribute.name) != nullptr; };
  if (!expected || !std::ranges::all_of(node.attributes(), is_defined)) return node.mark_unknown();
  check_against(node, *expected);
  if (has_meaningless_gap(node, *expected)) node.mark_unknown();
}

}  // namespace

void require_signature(const Node& node, int opset) {
  const Signature* expected = signature(node.op(), opset);
  if (!expected) throw ModelError("opset {} has no {}", opset, node.op_type());
  for (const Attribute& attribute : node.attributes()) {
    if (expected->attribute(attribute.name)) continue;
    std::vector<std::string_view> names;
    names.reserve(expected->attributes.size());
    for (const AttributeSpec& spec : expected->attributes) names.emplace_back(spec.default_value.name);
    throw ModelError(R"({} has no attribute "{}" in opset {}{})", node.op_type(), attribute.name, opset,
                     suggestion(attribute.name, names));
  }
  check_against(node, *expected);
  if (has_meaningless_gap(node, *expected)) throw ModelError("the {} has a gap among its inputs", describe(node));
}

void check_signatures(Model& model) {
  for_each_node(model, [](Node& node) {
    try {
      if (!node.is(Op::Unknown)) check_node(node);
    } catch (const ModelError&) {
      if (has(node, Trait::Standard)) throw;
      node.mark_unknown();
    }
  });
}

}  // namespace onnxmill::schema
