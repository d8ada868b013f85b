#include "ir/element_type.h"

#include <array>

namespace onnxmill {
namespace {

enum class Family : uint8_t { Other, Floating, Signed, Unsigned };

struct TypeInfo {
  std::string_view name;
  int bits;
  Family family;
  NumberFormat format{};
};

constexpr TypeInfo integer(std::string_view name, int bits, Family family) {
  const bool is_signed = family == Family::Signed;
  const int digits = is_signed ? bits - 1 : bits;
  const auto largest = static_cast<double>(~uint64_t{0} >> (64 - digits));
  return {name, bits, family, {.digits = digits, .largest = largest, .has_negatives = is_signed}};
}

constexpr auto kTypes = std::to_array<TypeInfo>({
    {"undefined", 0, Family::Other},
    {"float", 32, Family::Floating, {24, 0x1.FFFFFEp127, 0x1p-126, 0x1p-149}},
    integer("uint8", 8, Family::Unsigned),
    integer("int8", 8, Family::Signed),
    integer("uint16", 16, Family::Unsigned),
    integer("int16", 16, Family::Signed),
    integer("int32", 32, Family::Signed),
    integer("int64", 64, Family::Signed),
    {"string", 0, Family::Other},
    {"bool", 8, Family::Other, {.digits = 1, .largest = 1, .has_negatives = false}},
    {"float16", 16, Family::Floating, {11, 65504, 0x1p-14, 0x1p-24}},
    {"double", 64, Family::Floating, {53, 0x1.FFFFFFFFFFFFFp1023, 0x1p-1022, 0x1p-1074}},
    integer("uint32", 32, Family::Unsigned),
    integer("uint64", 64, Family::Unsigned),
    {"complex64", 64, Family::Other},
    {"complex128", 128, Family::Other},
    {"bfloat16", 16, Family::Floating, {8, 0x1.FEp127, 0x1p-126, 0x1p-133}},
    {"float8e4m3fn", 8, Family::Floating, {4, 448, 0x1p-6, 0x1p-9}},
    {"float8e4m3fnuz", 8, Family::Floating, {4, 240, 0x1p-7, 0x1p-10}},
    {"float8e5m2", 8, Family::Floating, {3, 57344, 0x1p-14, 0x1p-16}},
    {"float8e5m2fnuz", 8, Family::Floating, {3, 57344, 0x1p-15, 0x1p-17}},
    integer("uint4", 4, Family::Unsigned),
    integer("int4", 4, Family::Signed),
    {"float4e2m1", 4, Family::Floating, {2, 6, 1, 0.5}},
    {"float8e8m0", 8, Family::Floating, {1, 0x1p127, 0x1p-127, 0x1p-127, false}},
    integer("uint2", 2, Family::Unsigned),
    integer("int2", 2, Family::Signed),
    {"float6e2m3", 6, Family::Floating, {4, 7.5, 1, 0.125}},
    {"float6e3m2", 6, Family::Floating, {3, 28, 0.25, 0.0625}},
});
static_assert(kTypes.size() == static_cast<size_t>(kLastElementType) + 1);

const TypeInfo& info_of(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return kTypes[index < kTypes.size() ? index : 0];
}

}  // namespace

std::string_view name_of(ElementType type) { return info_of(type).name; }
int bit_width(ElementType type) { return info_of(type).bits; }
bool is_floating(ElementType type) { return info_of(type).family == Family::Floating; }
bool is_integer(ElementType type) { return is_signed_integer(type) || info_of(type).family == Family::Unsigned; }
bool is_signed_integer(ElementType type) { return info_of(type).family == Family::Signed; }

std::optional<NumberFormat> number_format(ElementType type) {
  const NumberFormat& format = info_of(type).format;
  return format.digits > 0 ? std::optional(format) : std::nullopt;
}

}  // namespace onnxmill
