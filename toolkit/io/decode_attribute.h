// For the decoder only.
#pragma once

#include <functional>

#include "io/wire.h"
#include "ir/attribute.h"

namespace onnxmill {

/// How to decode the parts of an attribute that depend on where it stands.
struct AttributeParts {
  std::function<Tensor(Encoded)> tensor;
  std::function<SparseTensor(Encoded)> sparse_tensor;
  std::function<Graph*(Encoded)> graph;
};

/// Throws ModelError.
Attribute decode_attribute(Encoded message, const AttributeParts& parts);

}  // namespace onnxmill
