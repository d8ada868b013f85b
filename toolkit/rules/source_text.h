#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "io/text.h"
#include "support/yaml.h"

namespace onnxmill::rules {

/// A YAML scalar that holds text in another language, whose mistakes get a line and column of their own.
class SourceText {
 public:
  /// `file` has the bytes that the scalar was read from. `rule` names what it belongs to. Throws YamlError.
  SourceText(const Yaml& scalar, std::string_view key, std::string_view rule, std::string_view file);

  const std::string& text() const { return scalar_->text; }

  /// Throws YamlError.
  [[noreturn]] void fail_at(size_t offset, std::string_view message) const;
  /// At the first place from `from` on where `word` stands, or else at the start.
  [[noreturn]] void fail_at_word(std::string_view word, std::string_view message, size_t from = 0) const;
  /// Where `word` first stands as a whole word; `npos` if nowhere.
  size_t find_word(std::string_view word, size_t from = 0) const;

  /// Gives `parse(text())`, and places its errors.
  template <class Parse>
  auto parsed(Parse parse) const {
    try {
      return parse(text());
    } catch (const TextError& error) {
      fail_at(error.offset, error.what());
    } catch (const ModelError& error) {
      fail_at_last_quotation(error.what());
    }
  }

 private:
  [[noreturn]] void fail_at_last_quotation(std::string_view message) const;

  const Yaml* scalar_;
  std::string context_;
  std::string_view file_;
};

}  // namespace onnxmill::rules
