#pragma once

#include <string>

#include "report/terminal.h"

namespace onnxmill {

std::string list_targets(const Terminal& terminal);
/// Checks a built-in target or a file, and shows what it comes to with all that it extends. Throws UsageError.
std::string describe_target(const std::string& name_or_file, const Terminal& terminal);
/// The JSON Schema of target files.
std::string target_schema();

}  // namespace onnxmill
