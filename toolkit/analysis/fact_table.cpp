#include "analysis/fact_table.h"

#include <absl/container/inlined_vector.h>

#include "ir/limits.h"
#include "ir/model.h"
#include "ir/numbers.h"

namespace onnxmill {
namespace {

bool has_followed_contents(ElementType type) {
  return type == ElementType::Int64 || type == ElementType::Int32 || type == ElementType::Bool;
}

/// Exporters write these for "any size", so two axes that bear one need not be equal.
bool is_placeholder(std::string_view name) {
  return name.empty() || name == "?" || name == "*" || name == "-1" || name == "None" || name == "none" ||
         name == "unk" || name == "unknown" || name == "dynamic";
}

/// Null past a depth that no operator takes. A chain of nodes could otherwise wrap a type once for each link.
std::shared_ptr<const Type> if_shallow(const std::shared_ptr<const Type>& container) {
  constexpr int kMaxContainerNesting = 8;
  const Type* type = container.get();
  for (int depth = 0; type && depth < kMaxContainerNesting; ++depth) type = type->inner.get();
  return type ? nullptr : container;
}

bool same_container(const Type* a, const Type* b) {
  if (!a || !b) return a == b;
  return a->kind == b->kind && a->element == b->element && same_container(a->inner.get(), b->inner.get());
}

}  // namespace

PartialFact partial_fact_of(const Tensor& tensor) {
  PartialFact found{.element = tensor.type(), .shape = PartialDims(tensor.dims().begin(), tensor.dims().end())};
  if (has_followed_contents(tensor.type()) && tensor.count() <= Fact::kMaxContents) {
    found.contents = to_ints(tensor).transform([](const Ints& ints) { return PartialDims(ints.begin(), ints.end()); });
  }
  return found;
}

Dim FactTable::unknown(const Value& value, Atom::Kind kind, size_t index, std::string name) {
  const uint64_t key = (uint64_t{value.id()} << 32) | (index << 1) | (kind == Atom::Kind::Element ? 1 : 0);
  const auto [entry, is_new] = unknowns_.try_emplace(key);
  if (is_new) entry->second = pool_.unknown(kind, std::move(name));
  return entry->second;
}

std::optional<Dims> FactTable::complete_contents(const Value& value, const Fact& fact, const PartialFact& found) {
  if (!has_followed_contents(fact.element) || !fact.shape) return std::nullopt;
  absl::InlinedVector<int64_t, 6> sizes;
  for (const Dim dim : *fact.shape) sizes.push_back(dim.number().value_or(-1));
  const auto count = element_count(sizes);
  if (!count || *count > Fact::kMaxContents) return std::nullopt;
  const bool has_contents = found.contents && std::ssize(*found.contents) == *count;
  // Elements get unknowns only where they may go on to be sizes.
  const bool may_invent = fact.element == ElementType::Int64 && (has_contents || (fact.rank() <= 1 && *count <= 8));
  if (!has_contents && !may_invent) return std::nullopt;
  Dims contents;
  contents.reserve(*count);
  for (int64_t index = 0; index < *count; ++index) {
    std::optional<Dim> element = has_contents ? (*found.contents)[index] : std::nullopt;
    const auto number = element.and_then(&Dim::number);
    if (fact.element == ElementType::Int32 && number && !std::in_range<int32_t>(*number)) element.reset();
    if (!element && !may_invent) return std::nullopt;
    contents.push_back(element ? *element : unknown(value, Atom::Kind::Element, index));
  }
  return contents;
}

bool FactTable::record(const Value& value, const PartialFact& found) {
  Fact fact{.element = found.element, .container = if_shallow(found.container)};
  if (found.shape && std::ssize(*found.shape) <= kMaxRank) {
    Dims& shape = fact.shape.emplace(found.shape->size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const std::optional<Dim>& dim = (*found.shape)[axis];
      shape[axis] = dim && dim->number().value_or(0) >= 0 ? *dim : unknown(value, Atom::Kind::InnerDimension, axis);
    }
  }
  fact.contents = complete_contents(value, fact, found);

  if (value.id() >= by_value_.size()) by_value_.resize(value.graph().model().value_id_limit());
  Fact*& old = by_value_[value.id()];
  if (old && old->element == fact.element && old->shape == fact.shape && old->contents == fact.contents &&
      same_container(old->container.get(), fact.container.get())) {
    return false;
  }
  if (!old) old = &facts_.emplace_back();
  *old = std::move(fact);
  return true;
}

Dim FactTable::input_dimension(const Value& input, size_t axis, const std::string* name) {
  if (name && is_placeholder(*name)) name = nullptr;
  Dim dim = unknown(input, Atom::Kind::InputDimension, axis, name ? *name : std::string());
  if (name && input.graph().model().axis_names_are_sizes) dim = named_dimensions_.try_emplace(*name, dim).first->second;
  return resolved(dim);
}

PartialFact FactTable::of_model_input(const Value& input) {
  const Type& type = input.graph().inputs()[input.input_position()].declaration.type;
  if (type.kind == Type::Kind::Unknown || type.kind == Type::Kind::SparseTensor) return {};
  if (type.kind != Type::Kind::Tensor) return {.container = std::make_shared<const Type>(without_shapes(type))};
  PartialFact found{.element = type.element};
  if (!type.shape) return found;
  PartialDims& shape = found.shape.emplace();
  for (const Extent& extent : *type.shape) {
    const bool is_fixed = extent.number() && *extent.number() >= 0;
    shape.emplace_back(is_fixed ? *extent.number() : input_dimension(input, shape.size(), extent.name()));
  }
  return found;
}

PartialFact FactTable::of_leaf(const Value& value) {
  if (!value.is_graph_input()) {
    if (const Tensor* tensor = value.initializer()) return partial_fact_of(*tensor);
    const SparseTensor* sparse = value.sparse_initializer();
    return sparse ? PartialFact{sparse->values.type(), PartialDims(sparse->dims.begin(), sparse->dims.end())}
                  : PartialFact();
  }
  return &value.graph() == &value.graph().model().graph() ? of_model_input(value) : PartialFact();
}

}  // namespace onnxmill
