// A kernel checks its operands, works out the type and shape of its results, and leaves the rest to a recipe.
// It refuses whatever could fail later, and whatever the standard leaves open or ONNX Runtime does otherwise.
#pragma once

#include "eval/call.h"

namespace onnxmill::eval {

/// May give fewer or more results than the call has outputs.
using Kernel = Data (*)(const Call&);

namespace kernels {
#define ONNXMILL_KERNEL(name, ...) Data name(const Call& call);
#include "eval/kernels.def"
#undef ONNXMILL_KERNEL
}  // namespace kernels

bool has_kernel(Op op);

/// Checks the call against its signature and runs its kernel, or else its function body. Gives an entry per output.
Data run(const Call& call);

}  // namespace onnxmill::eval
