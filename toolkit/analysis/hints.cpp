#include "analysis/hints.h"

#include <algorithm>

namespace onnxmill {
namespace {

bool may_hold(const Extent& declared, Dim dim) {
  return !declared.number() || *declared.number() < 0 || dim == *declared.number();
}

}  // namespace

bool is_stale(const Type& declared, const Fact& fact) {
  if (fact.container) return declared.kind != fact.container->kind;
  if (declared.kind != Type::Kind::Tensor) return false;
  if (fact.element != ElementType::Undefined && declared.element != fact.element) return true;
  return declared.shape && fact.shape && !std::ranges::equal(*declared.shape, *fact.shape, may_hold);
}

std::optional<Declaration> with_proven_sizes(const Declaration& declared, const Fact& fact) {
  const std::optional<Shape>& shape = declared.type.shape;
  std::optional<Declaration> result;
  for (size_t axis = 0; shape && fact.rank() == std::ssize(*shape) && axis < shape->size(); ++axis) {
    const auto number = (*fact.shape)[axis].number();
    if (!number || ((*shape)[axis].number() && *(*shape)[axis].number() == *number)) continue;
    if (!result) result = declared;
    (*result->type.shape)[axis].value = *number;
  }
  return result;
}

}  // namespace onnxmill
