#pragma once

#include "analysis/labels.h"
#include "report/json_writer.h"

namespace onnxmill {

inline void write_label(JsonWriter& json, const NodeLabel& label) {
  json.begin_object().field("operator", label.op).field("name", label.name).field("output", label.output);
  json.field("graph", label.graph).end();
}

}  // namespace onnxmill
