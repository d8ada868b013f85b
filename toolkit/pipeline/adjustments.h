// `set` and `skip`, whether from an override or from the command line.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/plan.h"
#include "support/yaml.h"

namespace onnxmill {

/// `[STAGE:]PASS`: every instance of a pass, in one stage or in all.
struct PassSelector {
  std::optional<std::string> stage;
  const PassRecord* record = nullptr;
  std::string where;

  bool selects(const Stage& in_stage, const Step& step) const {
    return step.record == record && (!stage || *stage == in_stage.name);
  }
};

struct Setting {
  PassSelector pass;
  const OptionSpec* spec = nullptr;
  OptionValue value;
  /// It was written `PASS.OPTION.KEY`, so the map's other entries stay.
  bool extends_map = false;
};

struct Adjustments {
  std::vector<Setting> settings;
  std::vector<PassSelector> skips;
  /// Settings of verification that win over the pipeline's, and those that apply where it has none.
  Options verify;
  Options verify_defaults;
  /// The samples of each pass that reads any.
  TextList samples;

  /// From an override's `set` and `skip`. Paths in them start at `folder`.
  static Adjustments read(const Yaml& override_map, std::span<const Stage> stages, const PassRegistry& passes,
                          const std::filesystem::path& folder);
  /// From `--set`, `--skip`, `--data` and `--runtime`.
  static Adjustments read(const PlanRequest& request, std::span<const Stage> stages, const PassRegistry& passes);

  void apply(const Stage& stage, std::vector<Step>& steps) const;
};

}  // namespace onnxmill
