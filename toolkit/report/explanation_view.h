// What `--explain` prints, and adds to the JSON report.
#pragma once

#include <string>

#include "batch/results.h"
#include "report/json_writer.h"
#include "report/terminal.h"

namespace onnxmill {

/// Unless `is_verbose`, nodes with the same story are told together, and long lists are cut.
std::string describe_trails(const RunResult& run, bool is_verbose, const Terminal& terminal);
/// A line for each word that some models have no node for.
std::string warn_of_unmatched(const RunResult& run, const Terminal& terminal);

void write_trail(JsonWriter& json, const explain::Trail& trail);

}  // namespace onnxmill
