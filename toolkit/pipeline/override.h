// Special treatment for the models that match a pattern.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/adjustments.h"
#include "pipeline/sections.h"
#include "support/glob.h"

namespace onnxmill {

struct Override {
  std::vector<Glob> patterns;
  std::optional<std::string> only_stage;  ///< One that came with an include applies where it was included.
  Adjustments adjustments;
  Sections sections;
  std::string description;
};

/// Reads one entry of `overrides`. Paths in it start at `folder`. Throws YamlError.
Override read_override(const Yaml& map, std::span<const Stage> stages, const PassRegistry& passes,
                       const std::filesystem::path& folder);

}  // namespace onnxmill
