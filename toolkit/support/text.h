#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onnxmill {

std::string_view trimmed(std::string_view text);
/// Only ASCII letters change.
std::string lower_case(std::string_view text);
/// The trimmed pieces between separators; none for an empty text.
std::vector<std::string> split(std::string_view text, char separator);

/// Safe to show on one line of a terminal: control characters, marks that reorder text, and bytes that are not UTF-8
/// become escapes such as `\x1b`.
std::string printable(std::string_view text);

/// `; did you mean "fold_constants"?` if one of `valid` is near enough to `wrong`, or else nothing.
std::string suggestion(std::string_view wrong, std::span<const std::string_view> valid);

}  // namespace onnxmill
