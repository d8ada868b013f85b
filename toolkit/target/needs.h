#pragma once

#include "target/target.h"

namespace onnxmill {

enum class Need : uint8_t {
#define ONNXMILL_NEED(name, meaning) name,
#include "target/needs.def"
#undef ONNXMILL_NEED
};

}  // namespace onnxmill
