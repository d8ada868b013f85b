// Targets as YAML. docs/targets.md describes the format.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/yaml.h"
#include "target/target.h"

namespace onnxmill {

/// A built-in target, or else a file relative to `folder`. Throws UsageError.
Target read_target(const std::string& name_or_file, const std::filesystem::path& folder = {});
/// The same for one that a pipeline names.
Target read_target(const Yaml& name_or_file, const std::filesystem::path& folder);

/// A key or a word of the format, for the reader and for the JSON Schema.
struct TargetWord {
  enum class Takes : uint8_t { Nothing, Text, Flag, Number, Texts, Types, Other };

  std::string name;
  std::string_view meaning;
  Takes takes = Takes::Nothing;
};

std::span<const TargetWord> target_keys();
std::span<const TargetWord> operator_form_keys();
/// In the order of their enums.
std::span<const TargetWord> need_words();
std::span<const TargetWord> quirk_words();
/// From the first type on, in the order of their numbers.
std::vector<std::string_view> type_names();
/// Also knows float32 and float64.
std::optional<ElementType> find_type(std::string_view name);

}  // namespace onnxmill
