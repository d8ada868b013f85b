#pragma once

#include <string>

#include "passes/registry.h"

namespace onnxmill {

/// A JSON Schema of pipeline files, for editors, made from the pass records. It checks the form; what depends on other
/// parts of the pipeline, such as the stage that `from` names, is left to `onnxmill pipelines FILE`.
std::string pipeline_schema(const PassRegistry& passes);

}  // namespace onnxmill
