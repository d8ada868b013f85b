#pragma once

#include "rules/opsets.h"

namespace onnxmill::passes {

/// `convert_opset`, as rules use it.
rules::OpsetConverter opset_converter();

}  // namespace onnxmill::passes
