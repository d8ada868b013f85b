#include "rules/source_text.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill::rules {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// Past the anchor, the tag, and the line that opens a block.
size_t start_of_contents(std::string_view source, size_t at) {
  while (at < source.size() && (source[at] == '&' || source[at] == '!'))
    at = source.find_first_not_of(" \t\n", source.find_first_of(" \t\n", at));
  return at < source.size() && (source[at] == '|' || source[at] == '>') ? source.find('\n', at) : at;
}

/// Where a character of a scalar that starts at `at` stands in the source. YAML adds quotes, escapes and white space,
/// but keeps all other characters in their order.
size_t source_offset(std::string_view source, size_t at, std::string_view text, size_t offset) {
  at = start_of_contents(source, at);
  const bool has_escapes = at < source.size() && source[at] == '"';
  size_t found = at;
  for (size_t index = 0; index < text.size() && at < source.size(); ++index) {
    if (absl::ascii_isspace(text[index])) continue;
    for (; at < source.size() && source[at] != text[index]; ++at) {
      if (has_escapes && source[at] == '\\' && at + 1 < source.size() && absl::ascii_isalpha(source[at + 1])) ++at;
    }
    found = at++;
    if (index >= offset) return found;
  }
  return found == kNowhere ? found : found + 1;
}

std::string place_in(std::string_view file, const Yaml& scalar, size_t offset) {
  const std::string_view where = scalar.where;
  const size_t second_colon = where.rfind(':');
  const size_t first_colon = where.rfind(':', second_colon - 1);
  if (file.empty() || first_colon == kNowhere) return scalar.where;
  const std::string source = with_line_feeds(decode_text(file).value_or(""));
  size_t start = 0;
  for (int64_t line = *parse_integer(where.substr(first_colon + 1, second_colon - first_colon - 1)); line > 1; --line)
    start = source.find('\n', start) + 1;
  start += *parse_integer(where.substr(second_colon + 1)) - 1;
  const size_t found = source_offset(source, start, scalar.text, offset);
  if (found > source.size()) return scalar.where;
  const std::string_view before = std::string_view(source).substr(0, found);
  return fmt::format("{}:{}:{}", where.substr(0, first_colon), 1 + std::ranges::count(before, '\n'),
                     found - before.rfind('\n'));
}

}  // namespace

SourceText::SourceText(const Yaml& scalar, std::string_view key, std::string_view rule, std::string_view file)
    : scalar_(&scalar), context_(fmt::format("{} of the rule {}", key, rule)), file_(file) {
  scalar.expect_text(context_);
}

void SourceText::fail_at(size_t offset, std::string_view message) const {
  throw YamlError(place_in(file_, *scalar_, offset), fmt::format("{}: {}", context_, message));
}

size_t SourceText::find_word(std::string_view word, size_t from) const {
  const auto is_in_word = [&](size_t at) {
    return at < text().size() && (absl::ascii_isalnum(text()[at]) || text()[at] == '_');
  };
  size_t at = word.empty() ? kNowhere : text().find(word, from);
  while (at != kNowhere && (is_in_word(at - 1) || is_in_word(at + word.size()))) at = text().find(word, at + 1);
  return at;
}

void SourceText::fail_at_word(std::string_view word, std::string_view message, size_t from) const {
  const size_t at = find_word(word, from);
  fail_at(at == kNowhere ? 0 : at, message);
}

void SourceText::fail_at_last_quotation(std::string_view message) const {
  const std::string_view before_end = message.substr(0, message.rfind('"'));
  fail_at_word(before_end.substr(before_end.rfind('"') + 1), message);
}

}  // namespace onnxmill::rules
