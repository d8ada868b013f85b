#pragma once

#include <unordered_set>

#include "ir/model.h"

namespace onnxmill::precision {

/// The nodes that carry a constant which overflows `type` into a Softmax, that Softmax included.
///
/// An attention mask relies on its -3.4e38 swallowing any score that is added to it. A clamped one does not, which
/// changes each row that is wholly masked, as the rows of padding on the left are.
std::unordered_set<const Node*> nodes_that_mask(const Model& model, ElementType type);

}  // namespace onnxmill::precision
