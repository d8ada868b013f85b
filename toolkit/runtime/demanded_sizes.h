#pragma once

#include "ir/model.h"
#include "runtime/axes.h"

namespace onnxmill::runtime {

/// `given`, and a size for each other dynamic axis that the model's weights pin down: the channels that a convolution
/// takes, or the height and width at which an image has as many patches as there are position embeddings.
GivenSizes demanded_sizes(const Model& model, GivenSizes given);

}  // namespace onnxmill::runtime
