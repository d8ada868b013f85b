#include "eval/call.h"

#include <utility>

#include "ir/numbers.h"

namespace onnxmill::eval {
namespace {

template <class T>
const T* value_of(const Attribute* attribute) {
  if (!attribute) return nullptr;
  const T* value = attribute->get<T>();
  require(value != nullptr, "an attribute has the wrong type");
  return value;
}

}  // namespace

const Tensor& Call::tensor(size_t input) const {
  if (input < inputs.size()) {
    if (const Datum& datum = inputs[input]; datum.tensor && !datum.is_optional) return *datum.tensor;
  }
  refuse("an operand is missing or is not a tensor");
}

const Sequence& Call::sequence(size_t input) const {
  require(has(input) && inputs[input].sequence && !inputs[input].is_optional, "an operand is not a sequence");
  return *inputs[input].sequence;
}

std::vector<Tensor> Call::tensors() const {
  std::vector<Tensor> all;
  all.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) all.push_back(tensor(i));
  return all;
}

int64_t Call::integer(size_t input) const {
  require(tensor(input).count() == 1, "an operand must have one element");
  return ints(tensor(input)).front();
}

double Call::number(size_t input) const {
  require(tensor(input).count() == 1, "an operand must have one element");
  return doubles(tensor(input)).front();
}

const Attribute* Call::attribute(std::string_view name) const {
  for (const Attribute& own : attributes) {
    if (own.name == name) return &own;
  }
  const schema::AttributeSpec* spec = signature.attribute(name);
  return spec && spec->default_value.type() != AttributeType::Undefined ? &spec->default_value : nullptr;
}

int64_t Call::int_attribute(std::string_view name, int64_t fallback) const {
  const auto* value = value_of<int64_t>(attribute(name));
  return value ? *value : fallback;
}

float Call::float_attribute(std::string_view name, float fallback) const {
  const auto* value = value_of<float>(attribute(name));
  return value ? *value : fallback;
}

std::string_view Call::string_attribute(std::string_view name, std::string_view fallback) const {
  const auto* value = value_of<std::string>(attribute(name));
  return value ? *value : fallback;
}

ElementType Call::type_attribute(std::string_view name, ElementType fallback) const {
  const int64_t code = int_attribute(name);
  const std::optional<ElementType> type = element_type_from(code != 0 ? code : std::to_underlying(fallback));
  if (!type) refuse("an attribute names no element type");
  return *type;
}

const Tensor* Call::named_input(std::string_view name) const {
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    if (signature.inputs[i].name == name && has(i)) return &tensor(i);
  }
  return nullptr;
}

std::optional<Ints> Call::find_list(std::string_view name) const {
  if (const Tensor* input = named_input(name)) {
    require(input->rank() <= 1, "a list operand has more than one axis");
    return ints(*input);
  }
  const auto* value = value_of<Ints>(attribute(name));
  return value ? std::optional(*value) : std::nullopt;
}

Ints Call::list(std::string_view name) const {
  std::optional<Ints> found = find_list(name);
  if (!found) refuse("a required list is missing");
  return *std::move(found);
}

Ints Call::ints(const Tensor& operand) const {
  budget.allocate_numbers(operand.count());
  std::optional<Ints> values = to_ints(operand);
  if (!values) refuse("an operand must hold integers");
  return *std::move(values);
}

std::vector<double> Call::doubles(const Tensor& operand) const {
  budget.allocate_numbers(operand.count());
  std::optional<std::vector<double>> values = to_doubles(operand);
  if (!values) refuse("an operand must hold real numbers");
  return *std::move(values);
}

Tensor Call::loaded(const Tensor& operand) const {
  if (!operand.is_recipe() && !operand.file_range()) return operand;
  budget.allocate(static_cast<double>(operand.byte_size()));
  return operand.loaded();
}

}  // namespace onnxmill::eval
