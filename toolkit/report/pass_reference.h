// The documentation of the passes, all of it made from their records.
#pragma once

#include <memory>
#include <string>

#include "passes/registry.h"
#include "report/terminal.h"

namespace onnxmill {

/// The model of the record's `example`. Throws ModelError.
std::unique_ptr<Model> example_model(const PassRecord& record);

/// The pass with its `example_options`, as a pipeline lists it.
std::string example_step(const PassRecord& record);

/// Each pass's name and summary, by family.
std::string list_passes(const PassRegistry& passes, const Terminal& terminal);

/// One pass in full, with its example before and after.
std::string describe_pass(const PassRecord& record, const PassRegistry& passes, const Terminal& terminal);

/// docs/passes.md. Throws ModelError if a pass does not change its own example.
std::string passes_markdown(const PassRegistry& passes);

}  // namespace onnxmill
