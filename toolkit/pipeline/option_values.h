// Between YAML and typed options, in both directions.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "passes/options.h"
#include "passes/registry.h"
#include "support/yaml.h"

namespace onnxmill {

/// These fail at `name`, with the nearest valid one, if there is no such thing.
const PassRecord& pass_named(const Yaml& name, const PassRegistry& passes);
const OptionSpec& option_named(const Yaml& name, std::span<const OptionSpec> specs, std::string_view owner);

/// Checks type and range. An empty or null value gives the default. Relative paths start at `folder`.
OptionValue read_option(const Yaml& value, const OptionSpec& spec, const std::filesystem::path& folder = {});

/// Reads a map of options over those in `options`. `owner` names the pass or section in messages.
void read_options(const Yaml& map, std::span<const OptionSpec> specs, std::string_view owner, Options& options,
                  const std::filesystem::path& folder = {});

/// The paths that the value holds; none unless the option takes files.
std::span<std::string> paths_in(OptionValue& value, const OptionSpec& spec);

/// What the option takes: "a whole number from 7 to 27", "one of auto, always, never".
std::string describe_type(const OptionSpec& spec);

/// As it could be written in a pipeline; empty for an unset option.
std::string format_option(const OptionValue& value, OptionType type);

}  // namespace onnxmill
