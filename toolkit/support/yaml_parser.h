#pragma once

#include <cstddef>
#include <string_view>

#include "support/quantity.h"
#include "support/yaml.h"

namespace onnxmill {

// Aliases and includes let a short file stand for a great deal, so a document's depth and size have bounds.
inline constexpr size_t kMaxYamlFileBytes = size_t{1} << 20U;
/// Of lists and maps, of repeats and includes, and of stages, since code recurses along each.
inline constexpr size_t kMaxYamlNesting = 64;

/// Counts what a document comes to with its aliases and includes written out.
class YamlSize {
 public:
  /// What a YAML value counts for, apart from its text and the values inside it.
  static constexpr size_t kBytesPerValue = 64;

  /// Throws YamlError once the sum is too large.
  void add(size_t bytes, std::string_view where) {
    constexpr size_t kMostBytes = size_t{20} << 20U;
    bytes_ += bytes;
    if (bytes_ <= kMostBytes) return;
    throw YamlError(where,
                    "with its aliases and includes written out, the file is larger than " + format_size(kMostBytes));
  }

 private:
  size_t bytes_ = 0;
};

/// Reads a file's bytes as one document, with aliases and merge keys resolved. Throws YamlError.
Yaml parse_yaml(std::string_view bytes, std::string_view file, YamlSize& size);
/// The same for a value on the command line, all of which is at `where`.
Yaml parse_inline_yaml(std::string_view text, std::string_view where);

}  // namespace onnxmill
