// YAML as a plain tree in which everything knows where it was written.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.h"

namespace onnxmill {

/// Reads "file:line:column: message", so that editors can jump to it.
class YamlError : public UsageError {
 public:
  YamlError(std::string_view where, std::string_view message) : UsageError("{}: {}", where, message) {}
};

struct Yaml {
  enum class Kind : uint8_t { Null, Scalar, List, Map };
  struct Entry;

  static Yaml scalar(std::string text, std::string where);

  Kind kind = Kind::Null;
  std::string where;  ///< "file:line:column", or the flag that it came from.
  std::string text;
  std::vector<Yaml> items;
  std::vector<Entry> entries;  ///< In the file's order. Keys are scalars, and differ.
  size_t size = 0;             ///< Of all that it holds, as YamlSize counts.
  size_t depth = 0;            ///< Of the lists and maps in it, itself included.

  bool is(Kind expected) const { return kind == expected; }
  /// Null if it is no map, or has no such key.
  const Yaml* find(std::string_view key) const;
  /// The items of a list; a lone value stands for a list of one, and nothing for an empty list.
  std::span<const Yaml> as_list() const;
  /// For messages: the quoted text, "a list", "a map" or "nothing".
  std::string describe() const;

  /// These fail unless it is what they name. `what` says what it is for.
  const std::string& expect_text(std::string_view what) const;
  std::span<const Entry> expect_map(std::string_view what) const;
  void expect_keys(std::string_view what, std::span<const std::string_view> valid) const;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw YamlError(where, fmt::format(format, std::forward<Args>(args)...));
  }
};

struct Yaml::Entry {
  Yaml key;
  Yaml value;
};

/// The end of a message about a wrong name: the nearest valid one, or else all of them.
std::string alternatives(std::string_view wrong, std::span<const std::string_view> valid);

}  // namespace onnxmill
