#include "ir/conversion.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "ir/vector_kernels.h"

namespace onnxmill {
namespace {

using enum ElementType;

/// Elements go through a buffer of double, int64 or uint64, whichever holds them exactly. This many fit in the cache,
/// and end on a byte boundary in any type.
constexpr size_t kChunk = 1024;

template <class From, class To, class Function>
[[gnu::noinline]] void map_elements(const void* __restrict source, void* __restrict target, size_t count,
                                    Function function) {
  for (size_t i = 0; i < count; ++i) {
    static_cast<To*>(target)[i] = static_cast<To>(function(static_cast<const From*>(source)[i]));
  }
}

template <class From, class To>
void copy_elements(const void* source, void* target, size_t count) {
  map_elements<From, To>(source, target, count, [](From value) { return value; });
}

template <float (*kWiden)(uint16_t)>
void widen_elements(const void* source, double* target, size_t count) {
  map_elements<uint16_t, double>(source, target, count, [](uint16_t bits) { return kWiden(bits); });
}

void load_floats(ElementType type, const void* source, double* target, size_t count) {
  switch (type) {
    case Float64: return copy_elements<double, double>(source, target, count);
    case Float32: return copy_elements<float, double>(source, target, count);
    case Float16: return widen_elements<float_from_float16>(source, target, count);
    case BFloat16: return widen_elements<float_from_bfloat16>(source, target, count);
    default:
      map_elements<uint8_t, double>(source, target, count,
                                    [=](uint8_t code) { return decode_small_float(type, code); });
  }
}

void load_integers(ElementType type, const void* source, int64_t* target, size_t count) {
  switch (type) {
    case Int64: return copy_elements<int64_t, int64_t>(source, target, count);
    case Int32: return copy_elements<int32_t, int64_t>(source, target, count);
    case UInt32: return copy_elements<uint32_t, int64_t>(source, target, count);
    case Int16: return copy_elements<int16_t, int64_t>(source, target, count);
    case UInt16: return copy_elements<uint16_t, int64_t>(source, target, count);
    case Bool: return map_elements<uint8_t, int64_t>(source, target, count, [](uint8_t code) { return code != 0; });
    default:
      const int sign_bit = is_signed_integer(type) ? 1 << (bit_width(type) - 1) : 0;
      map_elements<uint8_t, int64_t>(source, target, count, [=](int code) { return (code ^ sign_bit) - sign_bit; });
  }
}

/// Rounds to odd, so that a second rounding, to a small float, gives what a single one would.
template <class Wide>
double to_double_for_rounding(Wide value) {
  if constexpr (std::is_floating_point_v<Wide>) {
    return value;
  } else {
    const bool negative = value < Wide{1} && value != 0;
    const uint64_t magnitude = negative ? 0 - static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
    const int excess = std::max(0, std::bit_width(magnitude) - std::numeric_limits<double>::digits);
    const uint64_t sticky = std::countr_zero(magnitude) < excess ? 1 : 0;
    return std::ldexp(static_cast<double>((magnitude >> excess) | sticky), excess) * (negative ? -1 : 1);
  }
}

/// The integer part in two's complement.
template <class Wide>
uint64_t to_integer_bits(Wide value) {
  if constexpr (std::is_floating_point_v<Wide>) {
    if (value >= 0) return value < 0x1p64 ? static_cast<uint64_t>(value) : std::numeric_limits<uint64_t>::max();
    return value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(std::max(value, -0x1p63))) : 0;
  } else {
    return static_cast<uint64_t>(value);
  }
}

template <class Wide>
void store(const Wide* source, ElementType type, void* target, size_t count, Narrowing narrowing) {
  if (type == Float64) return copy_elements<Wide, double>(source, target, count);
  if (type == Float32) return copy_elements<Wide, float>(source, target, count);
  if (type == Bool) return map_elements<Wide, uint8_t>(source, target, count, [](Wide value) { return value != 0; });
  if (is_floating(type)) {
    const auto encode = [=](Wide value) { return encode_small_float(type, to_double_for_rounding(value), narrowing); };
    if (bit_width(type) == 16) return map_elements<Wide, uint16_t>(source, target, count, encode);
    return map_elements<Wide, uint8_t>(source, target, count, encode);
  }
  const auto truncate = [](Wide value) { return to_integer_bits(value); };
  switch (bit_width(type)) {
    case 64: return map_elements<Wide, uint64_t>(source, target, count, truncate);
    case 32: return map_elements<Wide, uint32_t>(source, target, count, truncate);
    case 16: return map_elements<Wide, uint16_t>(source, target, count, truncate);
    default: return map_elements<Wide, uint8_t>(source, target, count, truncate);
  }
}

/// Takes and gives elements that are at least a byte wide.
void convert_chunk(ElementType from, const void* source, ElementType to, void* target, size_t count,
                   Narrowing narrowing) {
  if (from == UInt64) return store(static_cast<const uint64_t*>(source), to, target, count, narrowing);
  if (is_floating(from)) {
    std::array<double, kChunk> wide;
    load_floats(from, source, wide.data(), count);
    store(wide.data(), to, target, count, narrowing);
  } else {
    std::array<int64_t, kChunk> wide;
    load_integers(from, source, wide.data(), count);
    store(wide.data(), to, target, count, narrowing);
  }
}

bool convert_directly(ElementType from, const void* source, ElementType to, void* target, size_t count) {
  const VectorKernels& kernels = vector_kernels();
  if (from == Float32 && (to == Float16 || to == BFloat16)) {
    const auto narrow = to == Float16 ? kernels.float16_from_float : kernels.bfloat16_from_float;
    narrow(static_cast<const float*>(source), static_cast<uint16_t*>(target), count);
  } else if (to == Float32 && (from == Float16 || from == BFloat16)) {
    const auto widen = from == Float16 ? kernels.float_from_float16 : kernels.float_from_bfloat16;
    widen(static_cast<const uint16_t*>(source), static_cast<float*>(target), count);
  } else {
    return false;
  }
  return true;
}

}  // namespace

void convert_elements(ElementType from, const void* source, ElementType to, void* target, size_t count,
                      Narrowing narrowing) {
  if (convert_directly(from, source, to, target, count)) return;
  const int from_bits = bit_width(from);
  const int to_bits = bit_width(to);
  std::array<uint8_t, kChunk> source_codes;
  std::array<uint8_t, kChunk> target_codes;
  for (size_t done = 0; done < count; done += kChunk) {
    const size_t length = std::min(kChunk, count - done);
    const void* in = static_cast<const std::byte*>(source) + done / 8 * from_bits;
    void* out = static_cast<std::byte*>(target) + done / 8 * to_bits;
    if (from_bits < 8) unpack_bits(from_bits, in, source_codes.data(), length);
    convert_chunk(from, from_bits < 8 ? source_codes.data() : in, to, to_bits < 8 ? target_codes.data() : out, length,
                  narrowing);
    if (to_bits < 8) pack_bits(to_bits, target_codes.data(), out, length);
  }
}

void unpack_bits(int bits, const void* packed, uint8_t* codes, size_t count) {
  const auto* bytes = static_cast<const uint8_t*>(packed);
  for (size_t i = 0; i < count; ++i) {
    const size_t shift = i * bits % 8;
    const unsigned next = shift + bits > 8 ? bytes[(i * bits / 8) + 1] : 0;
    codes[i] = ((bytes[i * bits / 8] | (next << 8)) >> shift) & ((1U << bits) - 1);
  }
}

void pack_bits(int bits, const uint8_t* codes, void* packed, size_t count) {
  auto* bytes = static_cast<uint8_t*>(packed);
  std::fill_n(bytes, (count * bits + 7) / 8, 0);
  for (size_t i = 0; i < count; ++i) {
    const unsigned code = (codes[i] & ((1U << bits) - 1)) << (i * bits % 8);
    bytes[i * bits / 8] |= code;
    if (code > UINT8_MAX) bytes[(i * bits / 8) + 1] |= code >> 8;
  }
}

}  // namespace onnxmill
