#include "ir/element_type.h"

#include <array>

namespace onnxmill {
namespace {

enum class Family : uint8_t { Other, Floating, Signed, Unsigned };

struct Traits {
  std::string_view name;
  int bits;
  Family family;
};

constexpr auto kTraits = std::to_array<Traits>({
    {"undefined", 0, Family::Other},
    {"float", 32, Family::Floating},
    {"uint8", 8, Family::Unsigned},
    {"int8", 8, Family::Signed},
    {"uint16", 16, Family::Unsigned},
    {"int16", 16, Family::Signed},
    {"int32", 32, Family::Signed},
    {"int64", 64, Family::Signed},
    {"string", 0, Family::Other},
    {"bool", 8, Family::Other},
    {"float16", 16, Family::Floating},
    {"double", 64, Family::Floating},
    {"uint32", 32, Family::Unsigned},
    {"uint64", 64, Family::Unsigned},
    {"complex64", 64, Family::Other},
    {"complex128", 128, Family::Other},
    {"bfloat16", 16, Family::Floating},
    {"float8e4m3fn", 8, Family::Floating},
    {"float8e4m3fnuz", 8, Family::Floating},
    {"float8e5m2", 8, Family::Floating},
    {"float8e5m2fnuz", 8, Family::Floating},
    {"uint4", 4, Family::Unsigned},
    {"int4", 4, Family::Signed},
    {"float4e2m1", 4, Family::Floating},
    {"float8e8m0", 8, Family::Floating},
    {"uint2", 2, Family::Unsigned},
    {"int2", 2, Family::Signed},
});
static_assert(kTraits.size() == static_cast<size_t>(kLastElementType) + 1);

const Traits& traits_of(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return kTraits[index < kTraits.size() ? index : 0];
}

}  // namespace

std::string_view name_of(ElementType type) { return traits_of(type).name; }
int bit_width(ElementType type) { return traits_of(type).bits; }
bool is_floating(ElementType type) { return traits_of(type).family == Family::Floating; }
bool is_integer(ElementType type) { return is_signed_integer(type) || traits_of(type).family == Family::Unsigned; }
bool is_signed_integer(ElementType type) { return traits_of(type).family == Family::Signed; }

}  // namespace onnxmill
