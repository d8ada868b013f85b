// Sees through the many ways of cutting a projection into attention heads.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill {

/// Says that a value is `Transpose(Reshape(base[..., start : end], [..., heads, head_size]), perm)`.
struct HeadView {
  Value* base = nullptr;
  int64_t start = 0;
  int64_t heads = 1;
  int64_t head_size = 1;
  Ints perm;
  Ints unit_axes;  ///< Further axes of size 1, as an Unsqueeze at the end would insert them.

  int64_t end() const { return start + (heads * head_size); }
};

/// Whether the node rearranges all the elements of its first input, and patterns may look through it.
bool is_rearrangement(const Node& node);

/// The values that `value` is made from by rearrangements, Split and Gather alone, nearest first. Goes back a few
/// steps.
std::vector<Value*> layout_sources(const Value* value);

/// `base` must be one of the value's `layout_sources`. Axes of size 1 could go anywhere; they take the order of
/// `preferred` if that describes the value as well.
std::optional<HeadView> head_view(const Value* value, Value* base, const Ints& preferred, Rewriter& rewriter);

}  // namespace onnxmill
