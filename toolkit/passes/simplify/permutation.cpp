#include "passes/simplify/permutation.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "schema/attributes.h"

namespace onnxmill::passes {

std::optional<Ints> perm_of(const Node* transpose, Rewriter& rewriter) {
  if (!transpose) return std::nullopt;
  const auto rank = rewriter.fact(transpose->input(0)).rank();
  auto perm = schema::attribute<Ints>(*transpose, "perm");
  if (!perm && rank) std::ranges::iota(std::views::reverse(perm.emplace(*rank)), 0);
  if (!perm || perm->empty() || (rank && rank != std::ssize(*perm))) return std::nullopt;
  return normalize_axes(*perm, std::ssize(*perm)) == perm ? perm : std::nullopt;
}

bool is_identity(const Ints& perm) { return std::ranges::is_sorted(perm); }

Ints compose(const Ints& first, const Ints& second) {
  Ints perm;
  for (const int64_t axis : second) perm.push_back(first[axis]);
  return perm;
}

Ints inverse(const Ints& perm) {
  Ints result(perm.size());
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) result[perm[axis]] = axis;
  return result;
}

Value* emit_transpose(Value* input, const Ints& perm, Rewriter& rewriter) {
  return is_identity(perm) ? input : rewriter.emit(Op::Transpose, {input}, {{"perm", perm}});
}

}  // namespace onnxmill::passes
