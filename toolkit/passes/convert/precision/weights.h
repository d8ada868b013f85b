// Constants in another floating-point type.
#pragma once

#include "ir/tensor.h"

namespace onnxmill::precision {

/// Whether some finite element would become infinite in `type`. Reads the tensor, unless `type` is wider.
bool overflows(const Tensor& tensor, ElementType type);

/// A recipe, so a large tensor is converted only while it is written. With `clamp`, what overflows becomes the largest
/// finite number. A single number that is not zero does not become zero, since it may guard a division.
Tensor converted(const Tensor& tensor, ElementType type, bool clamp);

}  // namespace onnxmill::precision
