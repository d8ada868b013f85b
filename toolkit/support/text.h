#pragma once

#include <cstddef>
#include <expected>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onnxmill {

std::string_view trimmed(std::string_view text);
/// Only ASCII letters change.
std::string lower_case(std::string_view text);
/// Equal for texts that differ only in letter case, in any script.
std::string case_folded(std::string_view text);
/// The trimmed pieces between separators; none for an empty text.
std::vector<std::string> split(std::string_view text, char separator);

struct Utf8Character {
  char32_t code;
  size_t size;
};

/// The first character of `text`; empty if the bytes there are not UTF-8.
std::optional<Utf8Character> first_character(std::string_view text);

bool is_utf8(std::string_view text);

/// Control characters, and marks that break or reorder a line.
bool disturbs_terminal(char32_t code);

/// Safe to show on one line of a terminal: those characters, and bytes that are not UTF-8, become escapes like `\x1b`.
std::string printable(std::string_view text);

/// `; did you mean "fold_constants"?` if one of `valid` is near enough to `wrong`, or else nothing.
std::string suggestion(std::string_view wrong, std::span<const std::string_view> valid);

/// Turns a text file as an editor or a shell saved it into UTF-8 without a byte-order mark. Bytes that
/// are not UTF-16 pass as they are, since a path may hold any. If it is not text, the error says why, as "it ...".
std::expected<std::string, std::string> decode_text(std::string_view bytes);

/// Turns CR LF, and CR alone, into LF.
std::string with_line_feeds(std::string_view text);

}  // namespace onnxmill
