#pragma once

#include "passes/registry.h"

namespace onnxmill {

/// The whole of the `onnxmill` executable, with these passes. Gives the exit status.
int onnxmill_main(int argc, char** argv, const PassRegistry& passes);

}  // namespace onnxmill
