// Elementwise operators and MatMul broadcast their operands, where a fused operator wants equal sizes. These helpers
// write the broadcast out, for the axes that are not proven to be equal already.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "rewrite/builder.h"

namespace onnxmill::passes {

/// An axis, counted from the end. If the value is null or has too few axes, it counts as one of size 1.
struct AxisOf {
  Value* value;
  int64_t axis;
};

/// The size that several axes broadcast to.
class CommonSize {
 public:
  /// `size` is what the analysis knows it as. The ranks of the sources must be known.
  CommonSize(Builder& build, Dim size, std::vector<AxisOf> sources)
      : build_(build), size_(size), sources_(std::move(sources)) {}
  /// For a size that `list` already holds.
  CommonSize(Builder& build, Dim size, Value* list) : build_(build), size_(size), list_(list) {}

  bool is_proven_for(AxisOf axis) const { return build_.fact(axis.value).dim(axis.axis) == size_; }
  /// A list of one element, which is written when it is first asked for.
  Value* list();

 private:
  Builder& build_;
  Dim size_;
  std::vector<AxisOf> sources_;
  Value* list_ = nullptr;
};

/// The size of the axis, as a list of one element.
Value* emit_size(Builder& build, AxisOf axis);

/// Expands the last axes of `value` to `sizes`, in which null leaves an axis alone. Gives `value` itself if it is
/// proven to have those sizes.
Value* stretched(Builder& build, Value* value, const std::vector<CommonSize*>& sizes);

}  // namespace onnxmill::passes
