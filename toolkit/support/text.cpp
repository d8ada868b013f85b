#include "support/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <cwctype>
#include <numeric>
#include <ranges>

namespace onnxmill {
namespace {

/// Insertions, deletions, substitutions and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> two_above(b.size() + 1);
  std::vector<size_t> above(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

std::string lower_case(std::string_view text) { return absl::AsciiStrToLower(text); }

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (const auto piece : std::views::split(text, separator)) pieces.emplace_back(trimmed(std::string_view(piece)));
  return pieces;
}

std::optional<Utf8Character> first_character(std::string_view text) {
  constexpr size_t kLongest = 4;
  text = text.substr(0, kLongest);
  if (text.empty() || utf8::find_invalid(text) == 0) return std::nullopt;
  const auto* end = text.begin();
  const char32_t code = utf8::unchecked::next(end);
  return Utf8Character{.code = code, .size = static_cast<size_t>(end - text.begin())};
}

bool is_utf8(std::string_view text) { return utf8::is_valid(text); }

std::string case_folded(std::string_view text) {
  if (!is_utf8(text)) return lower_case(text);
  std::u32string letters = utf8::utf8to32(text);
  for (char32_t& letter : letters) letter = std::towlower(std::towupper(letter));
  return utf8::utf32to8(letters);
}

bool disturbs_terminal(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders_or_breaks = code == 0x61c || code == 0x200e || code == 0x200f ||
                                  (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return control || reorders_or_breaks;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto character = first_character(text);
    const size_t size = character ? character->size : 1;
    if (character && !disturbs_terminal(character->code)) {
      safe += text.substr(0, size);
    } else if (size == 1) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      safe += fmt::format("\\u{:04x}", static_cast<uint32_t>(character->code));
    }
    text.remove_prefix(size);
  }
  return safe;
}

std::string suggestion(std::string_view wrong, std::span<const std::string_view> valid) {
  constexpr size_t kLongestTyped = 128;  // The distance takes quadratic time.
  if (wrong.size() > kLongestTyped) return {};
  const std::string typed = lower_case(wrong);
  std::optional<std::string_view> best;
  size_t best_distance = std::string::npos;
  for (const std::string_view candidate : valid) {
    const std::string name = lower_case(candidate);
    const size_t distance = edit_distance(typed, name);
    const bool mistyped = distance <= (std::max(typed.size(), name.size()) + 1) / 3;
    const bool shortened = std::min(typed.size(), name.size()) >= 3 && (name.contains(typed) || typed.contains(name));
    if ((mistyped || shortened) && distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best ? fmt::format("; did you mean \"{}\"?", *best) : std::string();
}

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
