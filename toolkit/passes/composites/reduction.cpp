#include "passes/composites/reduction.h"

#include <algorithm>

#include "analysis/constants.h"
#include "schema/attributes.h"

namespace onnxmill::passes {

std::optional<Ints> kept_axes(const Node* reduce, Rewriter& rewriter) {
  if (!reduce || schema::int_attribute(*reduce, "keepdims") != 1) return std::nullopt;
  auto axes = ints_operand(*reduce, "axes");
  if (!axes || axes->empty()) return std::nullopt;
  const int64_t rank = rewriter.fact(reduce->input(0)).rank().value_or(0);
  for (int64_t& axis : *axes) {
    if (axis >= rank) return std::nullopt;
    if (axis >= 0) axis -= rank;
  }
  std::ranges::sort(*axes);
  return axes;
}

}  // namespace onnxmill::passes
