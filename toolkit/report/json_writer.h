#pragma once

#include <fmt/format.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace onnxmill {

/// Writes JSON as it goes: a tree of a large zoo's report would take many times the memory of the run itself.
///
/// Any bytes may be given as text. What is not UTF-8 becomes U+FFFD, and the result is safe within an HTML `<script>`.
class JsonWriter {
 public:
  /// Lists and objects that are nested deeper than `spread_depth` stay on one line.
  explicit JsonWriter(size_t spread_depth = SIZE_MAX) : spread_depth_(spread_depth) {}

  JsonWriter& begin_object() { return open('{', '}'); }
  JsonWriter& begin_list() { return open('[', ']'); }
  /// Closes the innermost list or object.
  JsonWriter& end();

  JsonWriter& key(std::string_view name);

  JsonWriter& null() { return literal("null"); }
  JsonWriter& value(std::string_view text);
  /// NaN and the infinities become null.
  JsonWriter& value(double number);
  template <std::integral T>
  JsonWriter& value(T number) {
    return literal(fmt::to_string(number));
  }
  template <class T>
  JsonWriter& value(const std::vector<T>& items) {
    return list(items, [](JsonWriter& json, const T& item) { json.value(item); });
  }
  template <class T>
  JsonWriter& value(const std::optional<T>& content) {
    return content ? value(*content) : null();
  }
  /// A list in which `write(json, item)` gives each item.
  JsonWriter& list(const auto& items, const auto& write) {
    begin_list();
    for (const auto& item : items) write(*this, item);
    return end();
  }

  template <class T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }
  JsonWriter& text_or_null(std::string_view name, std::string_view text) {
    return text.empty() ? key(name).null() : field(name, text);
  }
  /// An object with the map's entries.
  template <class Map>
  JsonWriter& entries(const Map& map) {
    begin_object();
    for (const auto& [name, content] : map) field(name, content);
    return end();
  }

  /// What has been written since the last call. A whole document ends in a newline.
  std::string take();

 private:
  JsonWriter& open(char opener, char closer);
  JsonWriter& literal(std::string_view text);
  void separate();
  void new_line();

  size_t spread_depth_;
  std::string text_;
  std::string closers_;
  bool is_first_ = true;
  bool follows_key_ = false;
};

}  // namespace onnxmill
