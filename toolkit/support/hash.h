#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

namespace onnxmill {

/// A running 64-bit hash that is the same on every run. Each `add` is delimited: "ab","c" differs from "a","bc".
class Hasher {
 public:
  Hasher& add(std::span<const std::byte> bytes);
  Hasher& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }

  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  Hasher& add(T number) {
    return add(std::as_bytes(std::span<const T, 1>(&number, 1)));
  }

  uint64_t digest() const { return state_; }

 private:
  uint64_t state_ = 0;
};

/// For Boost's tables, whose own hash takes twice as long on the names in a model. Their order then differs from run to
/// run, so that no file can be made to fill one slot.
struct TextHash {
  // NOLINTBEGIN(readability-identifier-naming): the tables look for these names.
  using is_transparent = void;
  using is_avalanching = std::true_type;
  // NOLINTEND(readability-identifier-naming)

  size_t operator()(std::string_view text) const;
};

}  // namespace onnxmill
