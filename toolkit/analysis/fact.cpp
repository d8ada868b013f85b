#include "analysis/fact.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "analysis/polynomial.h"

namespace onnxmill {

std::optional<Dim> Fact::dim(int64_t axis) const {
  const auto index = shape ? normalize_axis(axis, std::ssize(*shape)) : std::nullopt;
  return index ? std::optional((*shape)[*index]) : std::nullopt;
}

bool Fact::matches(std::initializer_list<std::optional<Dim>> pattern) const {
  return shape && std::ranges::equal(pattern, *shape, [](auto wanted, Dim dim) { return !wanted || *wanted == dim; });
}

bool same_shape(const Fact& a, const Fact& b) { return a.shape && a.shape == b.shape; }

bool broadcasts_into(const Fact& operand, const Fact& target) {
  if (operand.rank() == 0) return true;
  if (!operand.shape || !target.shape || operand.shape->size() > target.shape->size()) return false;
  return std::equal(operand.shape->rbegin(), operand.shape->rend(), target.shape->rbegin(),
                    [](Dim dim, Dim wanted) { return broadcast(wanted, dim) == wanted; });
}

Type to_type(const Fact& fact) {
  if (fact.container) return *fact.container;
  if (fact.element == ElementType::Undefined) return {};
  Type type = Type::tensor(fact.element);
  if (!fact.shape) return type;
  Shape& shape = type.shape.emplace();
  for (const Dim dim : *fact.shape) {
    Extent& extent = shape.emplace_back();
    if (const auto number = dim.number()) extent.value = *number;
    if (const Atom* atom = atom_of(dim); atom && !atom->name.empty()) extent.value = atom->name;
  }
  return type;
}

std::optional<int64_t> normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) return std::nullopt;
  return axis < 0 ? axis + rank : axis;
}

std::optional<Ints> normalize_axes(Ints axes, int64_t rank) {
  absl::InlinedVector<bool, 16> seen(std::max<int64_t>(rank, 0));
  for (int64_t& axis : axes) {
    const auto index = normalize_axis(axis, rank);
    if (!index || seen[*index]) return std::nullopt;
    seen[*index] = true;
    axis = *index;
  }
  return axes;
}

std::optional<Ints> constant_reshape_target(const Fact& input, const Dims& result) {
  Ints target;
  bool others_positive = true;
  for (const Dim dim : result) {
    if (dim.number() > 0) {
      target.push_back(dim.number().value_or(0));
    } else if (input.dim(std::ssize(target)) == dim) {
      target.push_back(0);
      others_positive &= proven_positive(dim);
    } else {
      target.push_back(-1);
    }
  }
  // A -1 cannot be worked out beside a dimension that may be 0.
  const auto wildcards = std::ranges::count(target, -1);
  return wildcards == 0 || (wildcards == 1 && others_positive) ? std::optional(target) : std::nullopt;
}

}  // namespace onnxmill
