// The operators that the worker adds to ONNX Runtime, for use in temporary copies of a model.
#pragma once

namespace onnxmill::runtime {

inline constexpr const char* kWorkerDomain = "onnxmill.worker";

/// Copies a float16 tensor. The runtime computes most float16 operators in float32, and skips the rounding between two
/// of them. This one has no float32 form, so its operand is really rounded, and can overflow.
inline constexpr const char* kHoldFloat16 = "HoldFloat16";

/// Gives `offset + scale * draw` as float32, in the shape that is its input. The draws are standard normal if `normal`
/// is 1, and else uniform from 0 to 1. They depend only on `seed` and on their positions.
inline constexpr const char* kDraw = "Draw";

}  // namespace onnxmill::runtime
