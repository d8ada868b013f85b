#pragma once

#include "support/error.h"

namespace onnxmill::opset {

/// A node cannot be converted. An adapter gives the reason alone, as in "its axes are not constant"; the step adds
/// which node and which opset.
class Refusal : public ModelError {
 public:
  using ModelError::ModelError;
};

}  // namespace onnxmill::opset
