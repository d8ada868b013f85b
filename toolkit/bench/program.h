#pragma once

#include "passes/registry.h"

namespace onnxmill::bench {

/// The whole of the `onnxmill-bench` executable, with these passes. Gives the exit status.
int bench_main(int argc, char** argv, const PassRegistry& passes);

}  // namespace onnxmill::bench
