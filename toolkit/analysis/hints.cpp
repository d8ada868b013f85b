#include "analysis/hints.h"

#include <algorithm>

#include "analysis/polynomial.h"

namespace onnxmill {
namespace {

bool may_hold(const Extent& declared, Dim dim) {
  // A size that follows the inputs is no fixed number.
  if (const int64_t* number = declared.number()) return *number < 0 || dim == *number || !depends_only_on_inputs(dim);
  return true;
}

}  // namespace

bool is_stale(const Type& declared, const Fact& fact) {
  if (fact.container) return declared.kind != fact.container->kind;
  if (declared.kind != Type::Kind::Tensor) return false;
  if (fact.element != ElementType::Undefined && declared.element != fact.element) return true;
  return declared.shape && fact.shape && !std::ranges::equal(*declared.shape, *fact.shape, may_hold);
}

}  // namespace onnxmill
