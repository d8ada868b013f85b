#include "rewrite/reshape.h"

#include <algorithm>

namespace onnxmill {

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
