// The products that several operators are made of. Operands may be of any real type, and `type` is the result's.
#pragma once

#include "eval/call.h"

namespace onnxmill::eval {

/// As MatMul does it: vectors are promoted, and leading axes are broadcast.
Tensor multiplied(const Call& call, ElementType type, Tensor a, Tensor b);

/// As Conv does it, by the call's attributes. `bias` may be null.
Tensor convolved(const Call& call, ElementType type, const Tensor& image, const Tensor& weights, const Tensor* bias);

}  // namespace onnxmill::eval
