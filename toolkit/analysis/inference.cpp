#include "analysis/inference.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <numeric>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "schema/attributes.h"
#include "schema/inference.h"
#include "schema/signature.h"

namespace onnxmill {
namespace {

/// libonnx gets STFT's default of `onesided` wrong, ignores that Einsum broadcasts, and differs from runtimes on the
/// padding of the others.
bool trusts_sizes(const Node& node) {
  constexpr std::array kDoubtful = {Op::STFT,          Op::Einsum,      Op::MaxUnpool,
                                    Op::ConvTranspose, Op::AveragePool, Op::MaxPool};
  return !std::ranges::contains(kDoubtful, node.op());
}

/// libonnx carries a dimension's name through, so each expression travels as its index in a table.
class DimTable {
 public:
  Type type_of(const Fact& fact) {
    Type type = to_type(fact);
    if (fact.container || !type.shape) return type;
    for (size_t axis = 0; axis < fact.shape->size(); ++axis) {
      const Dim dim = (*fact.shape)[axis];
      if (dim.is_number()) continue;
      if (!std::ranges::contains(dims_, dim)) dims_.push_back(dim);
      (*type.shape)[axis].value = std::to_string(std::ranges::find(dims_, dim) - dims_.begin());
    }
    return type;
  }

  std::optional<Dim> dim_of(const Extent& extent) const {
    if (extent.number()) return *extent.number() >= 0 ? std::optional<Dim>(*extent.number()) : std::nullopt;
    if (!extent.name()) return std::nullopt;
    size_t index = dims_.size();
    std::from_chars(extent.name()->data(), extent.name()->data() + extent.name()->size(), index);
    return index < dims_.size() ? std::optional(dims_[index]) : std::nullopt;
  }

 private:
  Dims dims_;
};

}  // namespace

PartialFact PartialFact::of(const Fact& fact) {
  return {fact.element, fact.shape.transform(partial), fact.contents.transform(partial), fact.container};
}

const Fact& Inference::input(size_t index) const {
  static const Fact kNothing;
  return index < inputs.size() ? *inputs[index] : kNothing;
}

std::optional<Dims> Inference::operand(std::string_view name) const {
  const auto index = schema::input_index(node.op(), node.opset(), name);
  if (index && input(*index).contents) return input(*index).contents;
  return ints_operand(node, name).transform([](const Ints& ints) { return Dims(ints.begin(), ints.end()); });
}

std::optional<Ints> Inference::numbers(std::string_view name) const { return operand(name).and_then(numbers_of); }

Type without_shapes(const Type& type) {
  Type result{.kind = type.kind, .element = type.element};
  if (type.inner) result.inner = std::make_shared<const Type>(without_shapes(*type.inner));
  return result;
}

bool infer_standard(Inference& inference) {
  return infer_elementwise(inference) || infer_reshaping(inference) || infer_indexing(inference) ||
         infer_network_layer(inference) || infer_recent(inference);
}

void infer_element_types(Inference& inference) {
  const schema::Signature* signature = schema::signature(inference.node);
  for (size_t index = 0; signature && index < inference.outputs.size(); ++index) {
    ElementType& element = inference.outputs[index].element;
    const schema::Parameter* output = signature->output(index);
    if (element != ElementType::Undefined || !output || inference.outputs[index].container) continue;
    if (output->allows_sequences || output->allows_optionals) continue;
    if (std::has_single_bit(output->tensor_types)) {
      element = static_cast<ElementType>(std::countr_zero(output->tensor_types));
    }
    for (size_t slot = 0; element == ElementType::Undefined && slot < inference.inputs.size(); ++slot) {
      const schema::Parameter* input = signature->input(slot);
      if (input && input->homogeneous && input->type_variable == output->type_variable) {
        element = inference.input(slot).element;
      }
    }
  }
}

void infer_by_schema(Inference& inference) {
  const Node& node = inference.node;
  DimTable table;
  std::vector<std::optional<Tensor>> constants(inference.inputs.size());
  std::vector<schema::Operand> operands;
  for (size_t index = 0; index < inference.inputs.size(); ++index) {
    constants[index] = known_tensor(node.input(index), inference.input(index));
    operands.push_back({table.type_of(inference.input(index)), constants[index] ? &*constants[index] : nullptr});
    if (node.input(index) && operands.back().type.kind == Type::Kind::Unknown) return;
  }
  const std::vector<Type> types = schema::infer_types(node, operands);
  for (size_t index = 0; index < types.size(); ++index) {
    const Type& type = types[index];
    PartialFact& found = inference.outputs[index];
    if (type.kind == Type::Kind::Tensor) {
      found.element = type.element;
      // Runtimes and libonnx differ even on ranks in `ai.onnx.ml`, the one other domain that is inferred.
      if (!type.shape || node.is(Op::Unknown)) continue;
      PartialDims& shape = found.shape.emplace();
      for (const Extent& extent : *type.shape)
        shape.push_back(trusts_sizes(node) ? table.dim_of(extent) : std::nullopt);
    } else if (type.kind != Type::Kind::Unknown) {
      // Shapes inside a container would have to hold for elements that are inserted later, too.
      found.container = std::make_shared<const Type>(without_shapes(type));
    }
  }
}

// Runs the operator on the elements' positions, and reads off where each one went.
void move_contents(Inference& inference, size_t data_inputs) {
  const Node& node = inference.node;
  if (!inference.input().contents) return;
  Dims elements;
  std::vector<std::optional<Tensor>> operands;
  for (size_t index = 0; index < inference.inputs.size(); ++index) {
    const Fact& fact = inference.input(index);
    const Value* value = node.input(index);
    if (index >= data_inputs) {
      operands.push_back(known_tensor(value, fact));
      if (value && (!operands.back() || std::ranges::contains(node.inputs().first(data_inputs), value))) return;
      continue;
    }
    const auto dims = fact.static_shape();
    if (!fact.contents || !dims) return;
    Ints positions(fact.contents->size());
    std::ranges::iota(positions, std::ssize(elements));
    elements.append_range(*fact.contents);
    operands.emplace_back(Tensor::of<int64_t>(*dims, positions));
  }
  const auto results = eval::evaluate(node, [&](const Value& value) {
    return operands[std::ranges::find(node.inputs(), &value) - node.inputs().begin()];
  });
  for (size_t index = 0; results && index < results->size(); ++index) {
    const std::optional<Tensor>& moved = (*results)[index];
    if (!moved || moved->count() > Fact::kMaxContents) continue;
    PartialDims& contents = inference.outputs[index].contents.emplace();
    for (const int64_t position : moved->elements<int64_t>()) contents.emplace_back(elements[position]);
  }
}

PartialDims broadcast_shapes(PartialDims a, PartialDims b) {
  PartialDims& result = a.size() >= b.size() ? a : b;
  const PartialDims& shorter = a.size() >= b.size() ? b : a;
  for (size_t back = 1; back <= shorter.size(); ++back) {
    std::optional<Dim>& dim = result[result.size() - back];
    const std::optional<Dim>& other = shorter[shorter.size() - back];
    if (dim && other) {
      dim = broadcast(*dim, *other);
    } else {
      const std::optional<Dim> known = dim ? dim : other;
      dim = known && proven_different(*known, 1) ? known : std::nullopt;
    }
  }
  return std::move(result);
}

}  // namespace onnxmill
