// `keep`, `save`, `verify` and `target`, which a pipeline, a stage and an override all take.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "passes/options.h"
#include "pipeline/plan.h"
#include "support/yaml.h"

namespace onnxmill {

std::span<const OptionSpec> keep_specs();
std::span<const OptionSpec> save_specs();
std::span<const OptionSpec> verify_specs();

/// Holds only what was written, so that one can be laid over another.
class Sections {
 public:
  /// Takes those keys from `owner`, a map. Paths in them start at `folder`.
  static Sections read(const Yaml& owner, const std::filesystem::path& folder);

  /// Names to keep add up; for the rest, `later` wins key by key.
  void overlay(const Sections& later);

  /// Changes the settings of verification, but not whether it takes place.
  void adjust_verify(const Options& defaults, const Options& winners);

  const Keep& keep() const { return keep_; }
  /// Null if none is named.
  const std::shared_ptr<const Target>& target() const { return target_; }
  SaveOptions save() const;
  /// `requested` is whether the command line has `--verify`.
  std::optional<verify::Settings> verify(bool requested) const;

 private:
  void read_verify(const Yaml& value, const std::filesystem::path& folder);

  Keep keep_;
  std::shared_ptr<const Target> target_;
  Options save_;
  Options verify_;
  std::optional<bool> verifies_;
};

/// As `save.external_data` spells it.
std::string_view name_of(ExternalData mode);
std::optional<ExternalData> external_data_named(std::string_view name);

}  // namespace onnxmill
