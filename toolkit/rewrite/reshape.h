#pragma once

#include <optional>

#include "analysis/fact.h"

namespace onnxmill {

/// A constant target, with 0 and -1, that makes a Reshape without `allowzero` turn `input` into the shape `result`
/// for every accepted input, empty ones too. Nothing if there is none.
std::optional<Ints> constant_reshape_target(const Fact& input, const Dims& result);

}  // namespace onnxmill
