#pragma once

#include "eval/call.h"

namespace onnxmill::eval {

/// Evaluates an operator through the function that the standard defines it by. The call must have a node.
Data run_function_body(const Call& call);

}  // namespace onnxmill::eval
