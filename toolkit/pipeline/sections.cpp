#include "pipeline/sections.h"

#include <algorithm>
#include <array>
#include <bit>

#include "pipeline/option_values.h"
#include "support/quantity.h"
#include "target/target_file.h"

namespace onnxmill {
namespace {

/// In the order of ExternalData.
constexpr std::array<std::string_view, 3> kExternalDataNames = {"auto", "always", "never"};

Keep read_keep(const Yaml& map) {
  Options options;
  read_options(map, keep_specs(), "keep", options);
  const auto list = [&](std::string_view name) {
    const auto* names = options.find<TextList>(name);
    return names ? *names : TextList();
  };
  return {.nodes = list("nodes"), .values = list("values"), .ops = list("ops")};
}

Options read_save(const Yaml& map) {
  Options options;
  read_options(map, save_specs(), "save", options);
  const auto* alignment = options.find<int64_t>("alignment");
  if (alignment && !std::has_single_bit(static_cast<uint64_t>(*alignment))) {
    map.find("alignment")->fail("alignment must be a power of two, such as 4096 or 64KiB, not {}", *alignment);
  }
  return options;
}

void overlay_options(Options& options, const Options& later) {
  for (const auto& [name, value] : later.values) options.values[name] = value;
}

}  // namespace

std::span<const OptionSpec> keep_specs() {
  static const std::vector<OptionSpec> specs = {
      {.name = "nodes", .type = OptionType::List, .summary = "Names of nodes that stay as they are."},
      {.name = "values", .type = OptionType::List, .summary = "Names of values that stay, with their meaning."},
      {.name = "ops",
       .type = OptionType::List,
       .summary = "Operator types, as `Type` or `domain::Type`, whose nodes stay as they are."},
  };
  return specs;
}

std::span<const OptionSpec> save_specs() {
  constexpr SaveOptions kDefaults;
  static const std::vector<OptionSpec> specs = {
      {.name = "external_data",
       .type = OptionType::Text,
       .summary = "Whether weights go to a side file; `auto` means if they came from one or the model passes 2 GiB.",
       .default_value = std::string(name_of(kDefaults.external_data)),
       .choices = {kExternalDataNames.begin(), kExternalDataNames.end()}},
      {.name = "size_threshold",
       .type = OptionType::Size,
       .summary = "Smaller tensors stay in the model's own file.",
       .default_value = static_cast<int64_t>(kDefaults.size_threshold)},
      {.name = "alignment",
       .type = OptionType::Size,
       .summary = "A power of two; in the side file, a tensor of at least this size starts at a multiple of it.",
       .default_value = static_cast<int64_t>(kDefaults.alignment),
       .minimum = 1,
       .maximum = 0x1p30},
  };
  return specs;
}

std::span<const OptionSpec> verify_specs() {
  static const std::vector<OptionSpec> specs = [] {
    std::vector<OptionSpec> all = verify::setting_specs();
    all.push_back({.name = "on_request",
                   .type = OptionType::Flag,
                   .summary = "Verify only when the command line has `--verify`.",
                   .default_value = false});
    return all;
  }();
  return specs;
}

std::string_view name_of(ExternalData mode) { return kExternalDataNames.at(std::to_underlying(mode)); }

std::optional<ExternalData> external_data_named(std::string_view name) {
  const auto* found = std::ranges::find(kExternalDataNames, name);
  if (found == kExternalDataNames.end()) return std::nullopt;
  return static_cast<ExternalData>(found - kExternalDataNames.begin());
}

Sections Sections::read(const Yaml& owner, const std::filesystem::path& folder) {
  Sections sections;
  if (const Yaml* keep = owner.find("keep")) sections.keep_ = read_keep(*keep);
  if (const Yaml* save = owner.find("save")) sections.save_ = read_save(*save);
  if (const Yaml* verify = owner.find("verify")) sections.read_verify(*verify, folder);
  if (const Yaml* target = owner.find("target"))
    sections.target_ = std::make_shared<Target>(read_target(*target, folder));
  return sections;
}

void Sections::read_verify(const Yaml& value, const std::filesystem::path& folder) {
  if (value.is(Yaml::Kind::Scalar)) {
    verifies_ = parse_flag(value.text);
    if (!verifies_) value.fail("verify must be true, false or a map of settings, not {}", value.describe());
    verify_.values["on_request"] = false;
    return;
  }
  verifies_ = true;
  read_options(value, verify_specs(), "verify", verify_, folder);
  try {
    verify::settings_from(verify_);
  } catch (const UsageError& error) {
    value.fail("{}", error.what());
  }
}

void Sections::overlay(const Sections& later) {
  keep_.nodes.append_range(later.keep_.nodes);
  keep_.values.append_range(later.keep_.values);
  keep_.ops.append_range(later.keep_.ops);
  overlay_options(save_, later.save_);
  overlay_options(verify_, later.verify_);
  if (later.target_) target_ = later.target_;
  if (later.verifies_) verifies_ = later.verifies_;
}

void Sections::adjust_verify(const Options& defaults, const Options& winners) {
  verify_.values.insert_range(defaults.values);
  overlay_options(verify_, winners);
}

SaveOptions Sections::save() const {
  SaveOptions save;
  if (const auto* mode = save_.find<std::string>("external_data")) save.external_data = *external_data_named(*mode);
  if (const auto* threshold = save_.find<int64_t>("size_threshold")) save.size_threshold = *threshold;
  if (const auto* alignment = save_.find<int64_t>("alignment")) save.alignment = *alignment;
  return save;
}

std::optional<verify::Settings> Sections::verify(bool requested) const {
  const bool* on_request = verify_.find<bool>("on_request");
  const bool waits_for_request = on_request && *on_request;
  if (!verifies_.value_or(requested) || (waits_for_request && !requested)) return std::nullopt;
  return verify::settings_from(verify_);
}

}  // namespace onnxmill
