#include "support/quantity.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "support/text.h"

namespace onnxmill {
namespace {

/// Drops what `from_chars` does not take: outer spaces, a plus sign, and underscores between digits.
std::string bare_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string bare;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool between_digits =
        i > 0 && i + 1 < text.size() && absl::ascii_isdigit(text[i - 1]) && absl::ascii_isdigit(text[i + 1]);
    if (text[i] != '_' || !between_digits) bare += text[i];
  }
  return bare;
}

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> exact_integer(double number) {
  if (number != std::trunc(number) || std::abs(number) >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(number);
}

std::optional<double> bytes_per(std::string_view unit) {
  if (unit == "b") return 1;
  const size_t prefix = std::string_view("kmgt").find(unit.front());
  if (prefix == std::string_view::npos) return std::nullopt;
  const auto power = static_cast<double>(prefix + 1);
  unit.remove_prefix(1);
  if (unit == "b") return std::pow(1000, power);
  if (unit.empty() || unit == "i" || unit == "ib") return std::pow(1024, power);
  return std::nullopt;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  std::string bare = lower_case(bare_number(text));
  if (bare == ".inf" || bare == "-.inf") std::erase(bare, '.');  // As YAML spells it.
  const auto number = parse_whole<double>(bare);
  return number && !std::isnan(*number) ? number : std::nullopt;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  if (const auto integer = parse_whole<int64_t>(bare_number(text))) return integer;
  return parse_number(text).and_then(exact_integer);
}

std::optional<int64_t> parse_size(std::string_view text) {
  const std::string lower = lower_case(trimmed(text));
  if (lower.starts_with('-')) return std::nullopt;
  const size_t unit_start = lower.find_last_of("0123456789.") + 1;
  const std::string_view unit = trimmed(std::string_view(lower).substr(unit_start));
  if (unit.empty()) return parse_integer(lower);
  const auto number = parse_number(lower.substr(0, unit_start));
  const auto factor = bytes_per(unit);
  if (!number || !factor) return std::nullopt;
  return exact_integer(std::round(*number * *factor));
}

std::optional<bool> parse_flag(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "true" || word == "yes" || word == "y" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "n" || word == "off" || word == "0") return false;
  return std::nullopt;
}

std::string format_count(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string format_count(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1023.95; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, kUnits.at(unit));
}

std::string format_duration(double seconds) {
  if (seconds < 0.00995) return fmt::format("{:.1f} ms", seconds * 1000);
  if (seconds < 0.9995) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 59.95) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

}  // namespace onnxmill
