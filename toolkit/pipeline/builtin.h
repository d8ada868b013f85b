#pragma once

#include <span>
#include <string>
#include <string_view>

namespace onnxmill {

/// A file of `pipelines/`, compiled in.
struct BuiltinPipeline {
  std::string_view name;
  std::string_view yaml;

  /// The first sentence of the comment that opens it.
  std::string summary() const;
};

/// In the order of their names.
std::span<const BuiltinPipeline> builtin_pipelines();

/// Null if there is none of that name.
const BuiltinPipeline* find_builtin_pipeline(std::string_view name);

}  // namespace onnxmill
