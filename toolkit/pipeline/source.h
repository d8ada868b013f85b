// A pipeline as its files give it: includes are resolved, but overrides and the command line are not yet applied.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/adjustments.h"
#include "pipeline/override.h"
#include "pipeline/plan.h"
#include "pipeline/sections.h"

namespace onnxmill {

struct StageSource {
  std::vector<Step> steps;  ///< Their `pass` is still empty.
  Sections sections;
};

struct PipelineSource {
  std::vector<Stage> stages;        ///< Parents come before their children.
  std::vector<StageSource> bodies;  ///< One for each stage.
  std::vector<Override> overrides;
  std::vector<std::filesystem::path> files;
  bool copy_extra = false;

  /// The passes that targets and flags add to the stages.
  std::set<const PassRecord*> added_passes;

  /// Adds to `added_passes`. Takes null.
  void note_passes_of(const Target* target, const PassRegistry& passes);
  /// Empty if it selects some pass.
  std::optional<std::string> why_unreached(const PassSelector& pass) const;
  /// Throws YamlError for a setting that reaches no pass.
  void check_reach(const Adjustments& adjustments) const;
};

const OptionSpec& copy_extra_spec();
/// The one option of `repeat`.
const OptionSpec& max_rounds_spec();

/// Reads a built-in pipeline, standard input for `-`, or else a file. Throws UsageError.
PipelineSource read_pipeline(const std::string& name_or_file, const PassRegistry& passes);
/// Reads `yaml` as if it were the contents of `file`.
PipelineSource read_pipeline_text(std::string_view yaml, const std::string& file, const PassRegistry& passes);

}  // namespace onnxmill
