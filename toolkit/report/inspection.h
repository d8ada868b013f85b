// What `onnxmill inspect` says about a model.
#pragma once

#include <string>

#include "io/load.h"
#include "report/json_writer.h"
#include "report/terminal.h"

namespace onnxmill {

std::string describe_model(std::string_view path, const LoadedModel& loaded, const Terminal& terminal);

/// Adds the same facts as fields of the open object.
void write_model_fields(JsonWriter& json, const LoadedModel& loaded);

}  // namespace onnxmill
