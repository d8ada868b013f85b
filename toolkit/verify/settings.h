#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "passes/options.h"

namespace onnxmill::verify {

/// Both ends are included.
struct Range {
  double low = 0;
  double high = 0;
};

/// What a `verify:` map says. Each member has the name of its key.
struct Settings {
  /// `not verified` fails the model.
  bool required = false;
  /// Unset, they follow from the element type.
  std::optional<double> rtol;
  std::optional<double> atol;
  uint64_t seed = 0;
  /// How many sets of inputs to generate.
  int64_t samples = 3;
  /// By the name of a dynamic axis, or by `INPUT:AXIS`: the size for each set of inputs in turn.
  std::map<std::string, std::vector<int64_t>> sizes;
  /// By input.
  std::map<std::string, Range> ranges;
  /// `.npz` files and `test_data_set` folders; `{dir}` and `{stem}` stand for the model's.
  std::vector<std::filesystem::path> data;
  std::vector<std::filesystem::path> custom_ops;
  /// Seconds that the runtime may take to load a model, or to run it once.
  double timeout = 300;
};

/// The keys of a `verify:` map, described as a pass's options are, so that the same code checks and documents them.
std::vector<OptionSpec> setting_specs();

/// From options that fit `setting_specs`; absent ones keep their defaults. Relative paths start at `base`, the folder
/// of the pipeline's file. Throws UsageError.
Settings settings_from(const Options& options, const std::filesystem::path& base);

/// Covers every setting but the folders of the files that they name, and is the same on every run.
uint64_t hash_of(const Settings& settings);

}  // namespace onnxmill::verify
