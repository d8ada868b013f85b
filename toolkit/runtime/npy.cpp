#include "runtime/npy.h"

#include <fmt/ranges.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "ir/tensor.h"
#include "runtime/tensors.h"
#include "support/error.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill::runtime {
namespace {

struct ArrayFormat {
  char kind = 0;  ///< NumPy's letter: `f` for floats, `U` for UTF-32 text.
  ElementType element = ElementType::Undefined;
  size_t item_bytes = 0;
  bool big_endian = false;
  bool column_major = false;
  Ints dims;
};

uint32_t little_endian(std::string_view bytes) {
  uint32_t number = 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

/// The header is a Python dictionary. Gives what stands between `open` and `close` after the key.
std::string_view field(std::string_view header, std::string_view key, char open, char close) {
  const size_t position = header.find(fmt::format("'{}'", key));
  const size_t begin = position == std::string_view::npos ? position : header.find(open, position + key.size() + 2);
  const size_t end = begin == std::string_view::npos ? begin : header.find(close, begin + 1);
  if (end == std::string_view::npos) throw ModelError("its header has no {}", key);
  return header.substr(begin + 1, end - begin - 1);
}

using TypeCode = std::pair<std::string_view, ElementType>;
constexpr auto kTypeCodes = [] {
  using enum ElementType;
  // clang-format off
  return std::to_array<TypeCode>({
      {"i1", Int8}, {"i2", Int16}, {"i4", Int32}, {"i8", Int64}, {"b1", Bool},
      {"u1", UInt8}, {"u2", UInt16}, {"u4", UInt32}, {"u8", UInt64},
      {"f2", Float16}, {"f4", Float32}, {"f8", Float64}, {"c8", Complex64}, {"c16", Complex128}});
  // clang-format on
}();

ElementType element_type_named(std::string_view code) {
  if (code.starts_with('U') || code.starts_with('S')) return ElementType::String;
  const auto* found = std::ranges::find(kTypeCodes, code, &TypeCode::first);
  return found == kTypeCodes.end() ? ElementType::Undefined : found->second;
}

ArrayFormat parse_header(std::string_view header) {
  const std::string_view type = field(header, "descr", '\'', '\'');
  const auto width = type.size() > 2 ? parse_integer(type.substr(2)) : std::nullopt;
  const ElementType element = width ? element_type_named(type.substr(1)) : ElementType::Undefined;
  if (!width || *width <= 0 || *width > INT32_MAX || element == ElementType::Undefined) {
    throw ModelError(R"(its type "{}" is not one of numbers or text; pickled objects are not read)", type);
  }
  ArrayFormat format{.kind = type[1],
                     .element = element,
                     .item_bytes = static_cast<size_t>(*width) * (type[1] == 'U' ? 4 : 1),
                     .big_endian = type[0] == '>',
                     .column_major = field(header, "fortran_order", ':', 'e').contains("Tru")};
  for (const std::string& word : split(field(header, "shape", '(', ')'), ',')) {
    if (!word.empty()) format.dims.push_back(parse_integer(word).value_or(-1));
  }
  return format;
}

/// The items in row-major order and little-endian.
std::string normalized(const ArrayFormat& format, std::string_view items) {
  std::string result(items);
  if (format.column_major) {
    const size_t count = items.size() / format.item_bytes;
    for (size_t source = 0; source < count; ++source) {
      size_t target = 0;
      size_t rest = source;
      for (const int64_t dim : format.dims) {
        target = (target * dim) + (rest % dim);
        rest /= dim;
      }
      std::memcpy(&result[target * format.item_bytes], &items[source * format.item_bytes], format.item_bytes);
    }
  }
  if (format.big_endian && format.kind != 'S') {
    const size_t word = format.kind == 'U' ? 4 : format.item_bytes / (format.kind == 'c' ? 2 : 1);
    for (size_t at = 0; at < result.size(); at += word) std::ranges::reverse(std::span(result).subspan(at, word));
  }
  return result;
}

std::string utf8_from_utf32(std::string_view units) {
  std::u32string points;
  for (size_t at = 0; at < units.size(); at += 4) points += char32_t{little_endian(units.substr(at, 4))};
  try {
    return utf8::utf32to8(points);
  } catch (const utf8::exception&) {
    throw ModelError("its strings are not Unicode");
  }
}

}  // namespace

Datum parse_npy(std::string_view file) {
  constexpr size_t kLengthOffset = 8;
  if (file.size() < kLengthOffset + 4 || !file.starts_with("\x93NUMPY")) throw ModelError("it is not a NumPy array");
  const size_t length_bytes = file[6] == 1 ? 2 : 4;
  const size_t header_bytes = little_endian(file.substr(kLengthOffset, length_bytes));
  file.remove_prefix(kLengthOffset + length_bytes);
  if (header_bytes > file.size()) throw ModelError("its header is cut short");
  const ArrayFormat format = parse_header(file.substr(0, header_bytes));
  file.remove_prefix(header_bytes);
  const auto count = element_count(format.dims);
  if (!count || file.size() % format.item_bytes != 0 || !std::cmp_equal(file.size() / format.item_bytes, *count)) {
    throw ModelError("its {} bytes do not fit its shape", file.size());
  }

  const std::string items = normalized(format, file);
  Datum datum{.kind = Datum::Kind::Tensor, .element = format.element, .dims = format.dims};
  if (format.element != ElementType::String) {
    datum.bytes.assign_range(std::as_bytes(std::span(items)));
    return datum;
  }
  for (size_t at = 0; at < items.size(); at += format.item_bytes) {
    const std::string item = items.substr(at, format.item_bytes);
    std::string& text = datum.strings.emplace_back(format.kind == 'U' ? utf8_from_utf32(item) : item);
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return datum;
}

std::string format_npy(Datum tensor) {
  std::string type;
  std::string items;
  if (tensor.element == ElementType::String) {
    size_t width = 1;
    for (const std::string& text : tensor.strings) width = std::max(width, text.size());
    for (const std::string& text : tensor.strings) items.append(text).append(width - text.size(), '\0');
    type = fmt::format("S{}", width);
  } else {
    if (!std::ranges::contains(kTypeCodes, tensor.element, &TypeCode::second)) {
      const ElementType wider = is_floating(tensor.element) ? ElementType::Float32 : ElementType::Int32;
      tensor = converted(std::move(tensor), wider);
    }
    items.assign(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size());
    type = std::ranges::find(kTypeCodes, tensor.element, &TypeCode::second)->first;
  }
  const std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}\n", type,
                                         fmt::join(tensor.dims, ","), tensor.dims.empty() ? "" : ",");
  std::string file = "\x93NUMPY";
  file += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8U)};
  return file + header + items;
}

}  // namespace onnxmill::runtime
