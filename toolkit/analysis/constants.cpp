#include "analysis/constants.h"

#include "ir/attribute.h"
#include "ir/numbers.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

bool has_known_type(const Tensor& tensor) { return element_type_from(static_cast<int64_t>(tensor.type())).has_value(); }

bool is_fixed(const Value& value) {
  return value.initializer() && !value.is_graph_input() && has_known_type(*value.initializer());
}

}  // namespace

std::optional<Tensor> constant_of(const Value* value) {
  if (!value) return std::nullopt;
  const Node* node = value->producer();
  if (!node) return is_fixed(*value) ? std::optional(*value->initializer()) : std::nullopt;
  if (!node->is(Op::Constant) || node->attributes().size() != 1) return std::nullopt;
  std::optional<Tensor> tensor = attribute_as_tensor(node->attributes().front());
  if (tensor && !has_known_type(*tensor)) tensor.reset();
  return tensor;
}

std::optional<Tensor> known_tensor(const Value* value, const Fact& fact) {
  if (auto tensor = constant_of(value)) return tensor;
  const auto numbers = fact.contents ? numbers_of(*fact.contents) : std::nullopt;
  const auto dims = numbers ? fact.static_shape() : std::nullopt;
  return dims ? std::optional(tensor_of_ints(fact.element, *dims, *numbers)) : std::nullopt;
}

bool is_constant(const Value* value) {
  return value && (value->producer() ? value->producer()->is(Op::Constant) && constant_of(value) : is_fixed(*value));
}

bool is_floating_constant(const Value* value) {
  const auto tensor = constant_of(value);
  return tensor && is_floating(tensor->type());
}

bool is_scalar_constant(const Value* value) {
  const auto tensor = constant_of(value);
  return tensor && tensor->rank() == 0;
}

std::optional<double> single_number(const Value* value) {
  const auto tensor = constant_of(value);
  const auto numbers = tensor && tensor->count() == 1 ? to_doubles(*tensor) : std::nullopt;
  return numbers ? std::optional(numbers->front()) : std::nullopt;
}

bool constant_equals(const Value* value, double number) {
  const auto tensor = constant_of(value);
  return tensor && all_equal(*tensor, number);
}

std::optional<Ints> constant_ints(const Value* value) {
  const auto tensor = constant_of(value);
  if (!tensor || (tensor->type() != ElementType::Int64 && tensor->type() != ElementType::Int32)) return std::nullopt;
  return to_ints(*tensor);
}

std::optional<Ints> ints_operand(const Node& node, std::string_view name) {
  if (const auto index = schema::input_index(node.op(), node.opset(), name)) {
    return node.input(*index) ? constant_ints(node.input(*index)) : Ints();
  }
  const Attribute* attribute = node.attribute(name);
  if (!attribute) return Ints();
  if (const auto* one = attribute->get<int64_t>()) return Ints{*one};
  return attribute->get<Ints>() ? std::optional(*attribute->get<Ints>()) : std::nullopt;
}

}  // namespace onnxmill
