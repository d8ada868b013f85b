// Aliases and includes let a short file stand for a great deal, so a pipeline's depth and size have bounds.
#pragma once

#include <cstddef>
#include <string_view>

#include "pipeline/yaml.h"
#include "support/quantity.h"

namespace onnxmill {

inline constexpr size_t kMaxPipelineFileBytes = size_t{1} << 20U;
/// Of lists and maps, of repeats and includes, and of stages, since code recurses along each.
inline constexpr size_t kMaxPipelineNesting = 64;

/// Counts what a pipeline comes to with its aliases and includes written out.
class PipelineSize {
 public:
  /// What a YAML value counts for, apart from its text and the values inside it.
  static constexpr size_t kBytesPerValue = 64;

  /// Throws PipelineError once the sum is too large.
  void add(size_t bytes, std::string_view where) {
    constexpr size_t kMostBytes = size_t{20} << 20U;
    bytes_ += bytes;
    if (bytes_ <= kMostBytes) return;
    throw PipelineError(
        where, "with its aliases and includes written out, the pipeline is larger than " + format_size(kMostBytes));
  }

 private:
  size_t bytes_ = 0;
};

}  // namespace onnxmill
