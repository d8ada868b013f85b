// Results whose elements are copies of their operands'. These take every element type, and all but strings lazily.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "eval/call.h"
#include "eval/dims.h"

namespace onnxmill::eval {

/// Element `i, j, ...` of the result is the source's at `offset + i * strides[0] + j * strides[1] + ...`.
Tensor strided(const Call& call, const Tensor& source, Ints dims, Ints strides, int64_t offset = 0);
/// `permutation` must be valid.
Tensor transposed(const Call& call, const Tensor& source, Dims permutation);
Tensor expanded(const Call& call, const Tensor& source, Ints dims);
/// Consecutive pieces of the given sizes, which must add up to the axis.
std::vector<Tensor> pieces(const Call& call, Tensor source, int64_t axis, Dims sizes);
/// `axis` may be negative.
Tensor concatenated(const Call& call, std::vector<Tensor> parts, int64_t axis);
/// Joins tensors of one shape along a new axis, which may be negative.
Tensor stacked(const Call& call, std::vector<Tensor> parts, int64_t axis);
/// The slices of `source` at `indices` along `axis`, which becomes `index_dims`. Indices may be negative.
Tensor gathered(const Call& call, const Tensor& source, int64_t axis, Ints indices, Dims index_dims);
/// Where `condition` holds `a`, elsewhere `b`; all three are broadcast.
Tensor selected(const Call& call, const Tensor& condition, const Tensor& a, const Tensor& b);

/// Gives the offset in the first source at which block number `i` of a result begins, or `in_second(offset)`.
using Locator = std::function<int64_t(int64_t i)>;
inline int64_t in_second(int64_t offset) { return ~offset; }

/// The general case: a result in blocks of `block` elements, each from one of one or two sources.
Tensor picked(const Call& call, Ints dims, std::vector<Tensor> sources, int64_t block, Locator locate);
/// The elements at `offsets`, one for each of the result's.
Tensor picked(const Call& call, Ints dims, const Tensor& source, Ints offsets);

/// A scalar of zero, false or the empty string.
Tensor zero_of(ElementType type);

}  // namespace onnxmill::eval
