#pragma once

#include "runtime/worker/api.h"

namespace onnxmill::runtime {

/// Makes the operators of runtime/worker_operators.h available.
void add_worker_operators(Ort::SessionOptions& options);

}  // namespace onnxmill::runtime
