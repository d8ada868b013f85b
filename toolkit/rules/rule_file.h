// Rules as YAML. docs/rules.md describes the format.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rules/rule.h"
#include "support/yaml.h"

namespace onnxmill::rules {

/// The rules of the files, in order. Their names differ. Throws UsageError.
std::vector<Rule> read_rule_files(std::span<const std::string> paths);

/// One entry of a file, whose bytes are in `file` if there is one. Throws YamlError.
Rule read_rule(const Yaml& map, std::string_view file = {});

/// A key of a rule, for the reader and for the JSON Schema.
struct RuleKey {
  enum class Takes : uint8_t { Text, Texts, Flag, Opset, Map, Examples };

  std::string_view name;
  Takes takes;
  std::string_view meaning;
  bool is_required = false;
};

std::span<const RuleKey> rule_keys();

}  // namespace onnxmill::rules
