// Slice, Split, Gather and Concat, whichever way an opset spells their operands.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

inline constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

/// What a Slice does to one axis.
struct SliceRange {
  int64_t axis = 0;
  int64_t start = 0;
  int64_t end = kToTheEnd;
  int64_t step = 1;

  bool takes_all() const { return start == 0 && end == kToTheEnd && step == 1; }
  /// For a positive step on an axis of known length: the same range with `0 <= start <= end <= length`.
  SliceRange clamped(int64_t length) const;
};

using SliceRanges = std::vector<SliceRange>;

/// Nothing unless all operands are constant. Axes count from the front if the rank is known; those that are taken
/// whole are left out.
std::optional<SliceRanges> slice_ranges(const Node& slice, Rewriter& rewriter);

/// A run of consecutive positions on one axis of known length.
struct Section {
  int64_t axis = 0;
  int64_t start = 0;
  int64_t end = 0;
  bool drops_axis = false;  ///< As Gather does with a scalar index.
};

/// What a Slice or Gather takes from its input, if that is a section and is not empty.
std::optional<Section> section_of(const Node& node, Rewriter& rewriter);

/// Gives `input` itself if there are no ranges.
Value* emit_slice(Value* input, const SliceRanges& ranges, Rewriter& rewriter);
/// A Gather with a scalar index, which drops the axis.
Value* emit_pick(Value* input, int64_t axis, int64_t index, Rewriter& rewriter);
Node& emit_split(Value* input, int64_t axis, const Ints& sizes, Rewriter& rewriter);

/// Whether two numbers are proven to name one axis of the tensor.
bool same_axis(int64_t a, int64_t b, const Fact& tensor);

}  // namespace onnxmill::passes
