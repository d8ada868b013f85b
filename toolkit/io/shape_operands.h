#pragma once

#include <unordered_set>

#include "ir/model.h"

namespace onnxmill {

/// The stored tensors whose elements steer a shape, such as the sizes of a Split. Runtimes read these while they infer
/// shapes, and refuse a model that has one in a side file.
std::unordered_set<const Tensor*> find_shape_operands(const Model& model);

}  // namespace onnxmill
