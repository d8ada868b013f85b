#include "schema/signature.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "schema/catalog.h"
#include "schema/declaration.h"

namespace onnxmill::schema {
namespace {

using onnx::OpSchema;

uint64_t tensor_type_bit(std::string_view type) {
  for (int number = 1; const auto element = element_type_from(number); ++number) {
    const std::string_view name = name_of(*element);
    if (type.size() == name.size() + 8 && type.starts_with("tensor(") && type.substr(7).starts_with(name)) {
      return uint64_t{1} << number;
    }
  }
  return 0;
}

Parameter convert(const OpSchema::FormalParameter& formal) {
  Parameter parameter{.name = formal.GetName(), .type_variable = formal.GetTypeStr()};
  parameter.homogeneous = formal.GetIsHomogeneous();
  if (formal.GetOption() == OpSchema::Optional) parameter.arity = Parameter::Arity::Optional;
  if (formal.GetOption() == OpSchema::Variadic) parameter.arity = Parameter::Arity::Variadic;
  for (const std::string* type : formal.GetTypes()) {
    parameter.tensor_types |= tensor_type_bit(*type);
    parameter.allows_sequences |= type->starts_with("seq(");
    parameter.allows_optionals |= type->starts_with("optional(");
  }
  return parameter;
}

AttributeValue convert_default(const onnx::AttributeProto& proto) {
  switch (proto.type()) {
    case onnx::AttributeProto::FLOAT: return proto.f();
    case onnx::AttributeProto::INT: return proto.i();
    case onnx::AttributeProto::STRING: return proto.s();
    case onnx::AttributeProto::FLOATS: return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::INTS: return Ints(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::STRINGS: return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    default: return {};
  }
}

Signature convert(Op op, const OpSchema& source) {
  Signature result{.op = op,
                   .since_version = source.since_version(),
                   .deprecated = source.deprecated(),
                   .has_function_body = source.HasFunction() || source.HasContextDependentFunction(),
                   .min_inputs = static_cast<size_t>(source.min_input()),
                   .max_inputs = static_cast<size_t>(source.max_input()),
                   .min_outputs = static_cast<size_t>(source.min_output()),
                   .max_outputs = static_cast<size_t>(source.max_output())};
  for (const auto& formal : source.inputs()) result.inputs.push_back(convert(formal));
  for (const auto& formal : source.outputs()) result.outputs.push_back(convert(formal));
  for (const auto& [name, attribute] : source.attributes()) {
    result.attributes.push_back({Attribute(name, convert_default(attribute.default_value)),
                                 static_cast<AttributeType>(attribute.type), attribute.required});
  }
  std::ranges::sort(result.attributes, {}, [](const AttributeSpec& spec) { return spec.default_value.name; });
  return result;
}

const Parameter* parameter_at(const std::vector<Parameter>& parameters, size_t index) {
  if (index < parameters.size()) return &parameters[index];
  return !parameters.empty() && parameters.back().arity == Parameter::Arity::Variadic ? &parameters.back() : nullptr;
}

}  // namespace

const Parameter* Signature::input(size_t index) const { return parameter_at(inputs, index); }
const Parameter* Signature::output(size_t index) const { return parameter_at(outputs, index); }

const AttributeSpec* Signature::attribute(std::string_view name) const {
  const auto found =
      std::ranges::find_if(attributes, [&](const auto& spec) { return spec.default_value.name == name; });
  return found == attributes.end() ? nullptr : &*found;
}

const Signature* signature(Op op, int opset) {
  // A model with only foreign operators need not import the default domain.
  if (opset == 0 && !domain_of(op).empty()) opset = 1;
  if (op == Op::Unknown || opset < 1 || opset > kNewestOpset) return nullptr;
  // A constant table, each cell of which is filled in when it is first asked for.
  struct Cell {
    std::once_flag once;
    std::atomic<const Signature*> in_force;
    std::unique_ptr<const Signature> introduced;
  };
  static std::array<std::array<Cell, kOpCount>, kNewestOpset> table;
  Cell& cell = table[opset - 1][static_cast<size_t>(op)];
  if (const Signature* known = cell.in_force.load(std::memory_order_acquire)) return known;
  std::call_once(cell.once, [&] {
    const OpSchema* source = has(op, Trait::Standard) ? catalog_schema("", name_of(op), opset) : nullptr;
    const Declaration* declared = find_declaration(op, opset);
    const int since = std::max(source ? source->since_version() : 0, declared ? declared->version : 0);
    if (since == opset) {
      cell.introduced = std::make_unique<const Signature>(
          declared && declared->version == since
              ? to_signature(*declared, opset > 1 ? signature(op, opset - 1) : nullptr)
              : convert(op, *source));
    }
    if (since > 0) cell.in_force = cell.introduced ? cell.introduced.get() : signature(op, since);
  });
  return cell.in_force;
}

const Signature* signature(const Node& node) { return signature(node.op(), node.opset()); }

bool supports(Op op, int opset, ElementType type) {
  const Signature* found = signature(op, opset);
  return found && !found->deprecated && found->input(0) && found->input(0)->allows(type);
}

}  // namespace onnxmill::schema
