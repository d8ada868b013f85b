#include "support/encoding.h"

#include <absl/strings/str_replace.h>
#include <utf8.h>

#include <bit>
#include <cstring>

namespace onnxmill {

std::expected<std::string, std::string> decode_text(std::string_view bytes) {
  // YAML's rule, which the manual gives for all text: a byte-order mark, or else a first character that is ASCII.
  const bool is_big_endian = bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0');
  std::string text(bytes);
  if (is_big_endian || bytes.starts_with("\xFF\xFE") || bytes.find('\0') == 1) {
    std::u16string units(bytes.size() / 2, 0);
    std::memcpy(units.data(), bytes.data(), 2 * units.size());
    for (char16_t& unit : units) unit = is_big_endian ? std::byteswap(unit) : unit;
    try {
      if (bytes.size() % 2 != 0) throw utf8::not_enough_room();
      text = utf8::utf16to8(units);
    } catch (const utf8::exception&) {
      return std::unexpected("it begins as UTF-16 but is not; save it as UTF-8");
    }
  }
  if (text.contains('\0')) return std::unexpected("it has NUL bytes, so it is not text in UTF-8 or UTF-16");
  return utf8::starts_with_bom(text) ? text.substr(sizeof(utf8::bom)) : text;
}

std::string with_line_feeds(std::string_view text) {
  return absl::StrReplaceAll(absl::StrReplaceAll(text, {{"\r\n", "\n"}}), {{"\r", "\n"}});
}

}  // namespace onnxmill
