// The operands, types and attributes of each version of each operator, standard or foreign.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/model.h"

namespace onnxmill::schema {

/// A formal input or output.
struct Parameter {
  enum class Arity : uint8_t { Single, Optional, Variadic };

  std::string name;
  Arity arity = Arity::Single;
  /// Parameters with the same one, such as "T", have the same type.
  std::string type_variable;
  bool homogeneous = true;    ///< Whether all values of a variadic parameter have one type.
  uint64_t tensor_types = 0;  ///< Bit `n` is set if it may be a tensor of ElementType `n`.
  bool allows_sequences = false;
  bool allows_optionals = false;

  bool allows(ElementType type) const {
    const auto bit = static_cast<uint32_t>(type);
    return bit < 64 && ((tensor_types >> bit) & 1U) != 0;
  }
};

struct AttributeSpec {
  Attribute default_value;  ///< Carries the name; holds nothing if there is no default.
  AttributeType type = AttributeType::Undefined;
  bool required = false;
};

struct Signature {
  Op op = Op::Unknown;
  int since_version = 0;
  bool deprecated = false;
  bool has_function_body = false;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  std::vector<AttributeSpec> attributes;
  size_t min_inputs = 0;
  size_t max_inputs = 0;
  size_t min_outputs = 0;
  size_t max_outputs = 0;

  /// The parameter that an actual input or output belongs to, or null.
  const Parameter* input(size_t index) const;
  const Parameter* output(size_t index) const;
  const AttributeSpec* attribute(std::string_view name) const;
};

/// The version in force at `opset`; null if the operator does not exist there.
const Signature* signature(Op op, int opset);
const Signature* signature(const Node& node);

/// Whether a new node of `op` may be written at `opset` with a first input of `type`.
bool supports(Op op, int opset, ElementType type);

/// Throws ModelError, with the cause, unless the node's operands and attributes fit its operator at `opset`.
void require_signature(const Node& node, int opset);

/// Readies a model for passes. A node whose operator or attributes the standard does not define at its opset becomes
/// `Op::Unknown`; one with missing or surplus operands, or a missing or mistyped attribute, is a ModelError.
/// A foreign node becomes `Op::Unknown` in either case, as it may be meant for another release of its runtime.
/// Afterwards the required inputs, outputs and attributes of every known node are there.
void check_signatures(Model& model);

}  // namespace onnxmill::schema
