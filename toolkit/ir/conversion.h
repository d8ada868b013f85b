// Arrays of elements from one type to another, laid out as in `raw_data`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/element_type.h"
#include "ir/small_float.h"

namespace onnxmill {

/// Floating, integer or bool.
inline bool is_real_number(ElementType type) {
  return is_floating(type) || is_integer(type) || type == ElementType::Bool;
}

/// Converts `count` real numbers as Cast does, rounding once. Integers wrap. Where Cast leaves the result undefined,
/// for a float that an integer type cannot hold, it is some number that is the same on every machine.
void convert_elements(ElementType from, const void* source, ElementType to, void* target, size_t count,
                      Narrowing narrowing = {});

/// Spreads `count` elements of `bits` bits, which is 2 or 4, over a byte each.
void unpack_bits(int bits, const void* packed, uint8_t* codes, size_t count);
/// The reverse. Takes the low bits of each code, and clears what is left of the last byte.
void pack_bits(int bits, const uint8_t* codes, void* packed, size_t count);

}  // namespace onnxmill
