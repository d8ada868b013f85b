#include "support/yaml.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/text.h"

namespace onnxmill {

Yaml Yaml::scalar(std::string text, std::string where) {
  return {.kind = Kind::Scalar, .where = std::move(where), .text = std::move(text)};
}

const Yaml* Yaml::find(std::string_view key) const {
  for (const Entry& entry : entries) {
    if (entry.key.text == key) return &entry.value;
  }
  return nullptr;
}

std::span<const Yaml> Yaml::as_list() const {
  if (is(Kind::List) || is(Kind::Null)) return items;
  return {this, 1};
}

std::string Yaml::describe() const {
  constexpr size_t kMaxShown = 80;
  switch (kind) {
    case Kind::Scalar: return fmt::format("\"{}{}\"", text.substr(0, kMaxShown), text.size() > kMaxShown ? "..." : "");
    case Kind::List: return "a list";
    case Kind::Map: return "a map";
    case Kind::Null: break;
  }
  return "nothing";
}

const std::string& Yaml::expect_text(std::string_view what) const {
  if (!is(Kind::Scalar)) fail("expected text for {}, found {}", what, describe());
  return text;
}

std::span<const Yaml::Entry> Yaml::expect_map(std::string_view what) const {
  if (!is(Kind::Map) && !is(Kind::Null)) fail("expected `key: value` pairs for {}, found {}", what, describe());
  return entries;
}

void Yaml::expect_keys(std::string_view what, std::span<const std::string_view> valid) const {
  for (const auto& [key, value] : expect_map(what)) {
    if (!std::ranges::contains(valid, key.text)) {
      key.fail("unknown key {} in {}{}", key.describe(), what, alternatives(key.text, valid));
    }
  }
}

std::string alternatives(std::string_view wrong, std::span<const std::string_view> valid) {
  if (valid.empty()) return "; there are none";
  const std::string nearest = suggestion(wrong, valid);
  return nearest.empty() ? fmt::format("; choose from {}", fmt::join(valid, ", ")) : nearest;
}

}  // namespace onnxmill
