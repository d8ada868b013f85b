// ONNX Runtime's interface, without a link to any one build of it.
#pragma once

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

namespace onnxmill::runtime {

/// That of ONNX Runtime 1.16. The headers are newer, so take care to call nothing that came later.
inline constexpr uint32_t kApiVersion = 16;

}  // namespace onnxmill::runtime
