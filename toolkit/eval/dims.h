// Arithmetic on dimensions, axes and indices. What is out of range or would overflow is refused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/tensor.h"

namespace onnxmill::eval {

using Dims = std::span<const int64_t>;

int64_t checked_add(int64_t a, int64_t b);
int64_t checked_multiply(int64_t a, int64_t b);
/// For `a >= 0` and `b > 0`.
inline int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

/// The number of elements. Dimensions that pass are safe to multiply and to loop over, even if one of them is 0.
int64_t checked_count(Dims dims);
/// Of checked dimensions, from axis `begin` up to `end` or the last.
int64_t product(Dims dims, size_t begin = 0, size_t end = SIZE_MAX);

/// From [-size, size) to [0, size), for axes and indices alike.
int64_t wrap_index(int64_t index, int64_t size);
/// The same for each axis. None may repeat.
Ints wrap_axes(Ints axes, int64_t rank);
/// 0, 1, ..., `count` - 1.
Ints first_integers(int64_t count);
Ints joined(Dims head, Dims middle, Dims tail = {});
/// `values[axis]` for each of `axes`.
Ints permuted(Dims values, Dims axes);
Ints with_dim(Ints dims, int64_t axis, int64_t size);

Ints broadcast_dims(Dims a, Dims b);
/// Row-major, in elements.
Ints strides_of(Dims dims);
/// The strides that read a tensor of `dims` as if it had been broadcast to `target`.
Ints broadcast_strides(Dims dims, Dims target);
/// Where `strides` put the element that is number `flat` in the row-major order of `dims`.
int64_t offset_of(int64_t flat, Dims dims, Dims strides);

/// A tensor seen as runs of `length` elements along one axis, `stride` apart.
struct Lanes {
  Lanes(Dims dims, int64_t axis) : Lanes(product(dims, 0, axis), dims[axis], product(dims, axis + 1)) {}
  Lanes(int64_t outer, int64_t size, int64_t inner) : count(outer * inner), length(size), stride(inner) {}

  /// The offset of element `index` of lane number `lane`.
  int64_t at(int64_t lane, int64_t index) const { return (lane / stride * length + index) * stride + lane % stride; }

  int64_t count;
  int64_t length;
  int64_t stride;
};

/// What Softmax and its kin work along: `axis`, which may be negative, and before opset 13 all that follow it too.
Lanes softmax_lanes(Dims dims, int64_t axis, int opset);

}  // namespace onnxmill::eval
