// What `onnxmill inspect` says about a model.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "io/load.h"
#include "report/json_writer.h"
#include "report/terminal.h"

namespace onnxmill {

/// With its side files.
uint64_t file_bytes(const LoadedModel& loaded);
/// Versions by domain, with the default one as "ai.onnx".
std::map<std::string_view, int64_t> opsets(const Model& model);
std::map<std::string_view, uint64_t> weight_bytes_by_type(const Model& model);

std::string describe_model(std::string_view path, const LoadedModel& loaded, const Terminal& terminal);

/// Adds the same facts as fields of the open object.
void write_model_fields(JsonWriter& json, const LoadedModel& loaded);

}  // namespace onnxmill
