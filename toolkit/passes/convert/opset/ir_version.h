#pragma once

#include <cstdint>

#include "ir/model.h"

namespace onnxmill::opset {

/// The oldest IR version that has the model's opsets, types and features. Metadata does not count: a reader of an older
/// version passes over it, whereas it refuses a newer version number.
int64_t lowest_ir_version(const Model& model);

}  // namespace onnxmill::opset
