// Looking at constants, and converting them. All of it goes through a tensor in pieces.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/value.h"

namespace onnxmill::precision {

/// The greatest finite magnitude among real numbers of any type; 0 if there is none.
double largest_magnitude(const Tensor& tensor);
/// The least magnitude above zero; infinity if there is none.
double smallest_magnitude(const Tensor& tensor);

/// Whether some slice across `axis` is not all zeros, yet has no magnitude as large as `bound`.
bool has_faint_slice(const Tensor& tensor, int64_t axis, double bound);

/// A recipe, so a large tensor is converted only while it is written.
Tensor converted(const Tensor& tensor, ElementType type);

}  // namespace onnxmill::precision
