// Float16 by the processor's own instructions. The results are those of small_float.h, bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>

namespace onnxmill {

/// Converts a leading part of the elements and gives its length: all but the last few, or none if the processor lacks
/// the instructions. The arrays need not be aligned.
size_t float16_from_float_by_f16c(const float* source, uint16_t* target, size_t count);

}  // namespace onnxmill
