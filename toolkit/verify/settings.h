#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "passes/effects.h"
#include "passes/options.h"
#include "runtime/settings.h"

namespace onnxmill::verify {

/// What a `verify:` map says. Each member has the name of its key.
struct Settings {
  /// `not verified` fails the model.
  bool required = false;
  /// If either is set, they take the place of the judgement by the size of the error.
  std::optional<double> rtol;
  std::optional<double> atol;
  LossLimits limits;
  /// Seconds that the search for the pass at fault may take.
  double search_time = 60;
  runtime::InputSettings inputs;
  runtime::SessionSettings session;
};

/// The keys of a `verify:` map, described as a pass's options are, so that the same code checks and documents them.
std::vector<OptionSpec> setting_specs();

/// From options that fit `setting_specs`; absent ones keep their defaults. Throws UsageError.
Settings settings_from(const Options& options);

/// Covers all that bears on a verdict but the folders of the files that the settings name, and is the same on every
/// run.
uint64_t hash_of(const Settings& settings);

/// The existing files that verifying `model` reads besides the models: its data, and the libraries that the settings
/// name. A verdict holds for as long as this list and the files in it stay the same.
std::vector<std::filesystem::path> files_read(const Settings& settings, const std::filesystem::path& model,
                                              const std::filesystem::path& dir);

}  // namespace onnxmill::verify
