#include "pipeline/option_values.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/overloaded.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {
namespace {

[[noreturn]] void reject(const Yaml& value, const OptionSpec& spec) {
  value.fail("{} must be {}, not {}{}", spec.name, describe_type(spec), value.describe(),
             suggestion(value.text, spec.choices));
}

const std::string& text_of(const Yaml& value, const OptionSpec& spec) {
  if (!value.is(Yaml::Kind::Scalar)) reject(value, spec);
  return value.text;
}

template <class T>
T in_range(std::optional<T> number, const Yaml& value, const OptionSpec& spec) {
  if (!number || static_cast<double>(*number) < spec.minimum || static_cast<double>(*number) > spec.maximum) {
    reject(value, spec);
  }
  return *number;
}

bool read_flag(const Yaml& value, const OptionSpec& spec) {
  const auto flag = parse_flag(text_of(value, spec));
  if (!flag) reject(value, spec);
  return *flag;
}

const std::string& read_choice(const Yaml& value, const OptionSpec& spec) {
  const std::string& text = text_of(value, spec);
  if (!spec.choices.empty() && !std::ranges::contains(spec.choices, text)) reject(value, spec);
  return text;
}

TextList read_list(const Yaml& value, const OptionSpec& spec) {
  TextList list;
  for (const Yaml& item : value.as_list()) list.push_back(read_choice(item, spec));
  return list;
}

TextMap read_map(const Yaml& value, const OptionSpec& spec) {
  if (!value.is(Yaml::Kind::Map)) reject(value, spec);
  TextMap map;
  for (const Yaml::Entry& entry : value.entries) {
    if (entry.value.is(Yaml::Kind::Null)) entry.key.fail("{} in {} has no value", entry.key.describe(), spec.name);
    TextList parts;
    for (const Yaml& part : entry.value.as_list()) parts.push_back(part.expect_text(entry.key.describe()));
    map[entry.key.text] = fmt::to_string(fmt::join(parts, ","));
  }
  return map;
}

OptionValue read_typed(const Yaml& value, const OptionSpec& spec) {
  switch (spec.type) {
    case OptionType::Flag: return read_flag(value, spec);
    case OptionType::Integer: return in_range(parse_integer(text_of(value, spec)), value, spec);
    case OptionType::Size: return in_range(parse_size(text_of(value, spec)), value, spec);
    case OptionType::Number: return in_range(parse_number(text_of(value, spec)), value, spec);
    case OptionType::Text:
    case OptionType::File: return read_choice(value, spec);
    case OptionType::List:
    case OptionType::Files: return read_list(value, spec);
    case OptionType::Map: break;
  }
  return read_map(value, spec);
}

std::string describe_range(const OptionSpec& spec) {
  const bool has_least = spec.minimum > -0x1p63;
  const bool has_most = spec.maximum < 0x1p63;
  if (has_least && has_most) return fmt::format(" from {} to {}", spec.minimum, spec.maximum);
  if (has_least)
    return spec.type == OptionType::Size && spec.minimum == 0 ? "" : fmt::format(" of {} or more", spec.minimum);
  return has_most ? fmt::format(" of {} or less", spec.maximum) : "";
}

/// In the largest unit that loses nothing.
std::string exact_size(int64_t bytes) {
  std::string_view unit;
  for (const std::string_view larger : {"KiB", "MiB", "GiB"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    unit = larger;
  }
  return fmt::format("{}{}", bytes, unit);
}

std::string quoted_if_needed(const std::string& text) {
  const bool plain = !text.empty() && text.find_first_of(",:#{}[]&*!|>'\"%@`? \t\n\\") == std::string::npos;
  return plain ? text : fmt::format("{:?}", text);
}

}  // namespace

const PassRecord& pass_named(const Yaml& name, const PassRegistry& passes) {
  if (const PassRecord* record = passes.find(name.expect_text("the name of a pass"))) return *record;
  std::vector<std::string_view> names;
  for (const PassRecord& pass : passes.records()) names.push_back(pass.name);
  const std::string nearest = suggestion(name.text, names);
  name.fail("unknown pass {}{}", name.describe(), nearest.empty() ? "; `onnxmill passes` lists them" : nearest);
}

const OptionSpec& option_named(const Yaml& name, std::span<const OptionSpec> specs, std::string_view owner) {
  std::vector<std::string_view> names;
  for (const OptionSpec& spec : specs) {
    if (spec.name == name.text) return spec;
    names.push_back(spec.name);
  }
  name.fail("unknown option {} of {}{}", name.describe(), owner, alternatives(name.text, names));
}

OptionValue read_option(const Yaml& value, const OptionSpec& spec, const std::filesystem::path& folder) {
  if (value.is(Yaml::Kind::Null)) return spec.default_value;
  OptionValue option = read_typed(value, spec);
  // Anchored now, since settings that are laid over each other may come from files in different folders.
  for (std::string& path : paths_in(option, spec)) path = folder / path;
  return option;
}

std::span<std::string> paths_in(OptionValue& value, const OptionSpec& spec) {
  if (!spec.takes_files()) return {};
  if (auto* path = std::get_if<std::string>(&value)) return {path, 1};
  auto* paths = std::get_if<TextList>(&value);
  return paths ? std::span(*paths) : std::span<std::string>();
}

void read_options(const Yaml& map, std::span<const OptionSpec> specs, std::string_view owner, Options& options,
                  const std::filesystem::path& folder) {
  for (const auto& [key, value] : map.expect_map(fmt::format("the options of {}", owner))) {
    options.values[key.text] = read_option(value, option_named(key, specs, owner), folder);
  }
}

std::string describe_type(const OptionSpec& spec) {
  const std::string choices = fmt::to_string(fmt::join(spec.choices, ", "));
  switch (spec.type) {
    case OptionType::Flag: return "true or false";
    case OptionType::Integer: return "a whole number" + describe_range(spec);
    case OptionType::Size: return "a size in bytes" + describe_range(spec) + " (such as 4096 or 512MiB)";
    case OptionType::Number: return "a number" + describe_range(spec);
    case OptionType::Text: return choices.empty() ? "text" : "one of " + choices;
    case OptionType::List: return choices.empty() ? "a list of names" : "a list out of " + choices;
    case OptionType::File: return "the path of a file";
    case OptionType::Files: return "a list of paths";
    case OptionType::Map: break;
  }
  return "a map of `name: value`";
}

std::string format_option(const OptionValue& value, OptionType type) {
  TextList parts;
  return std::visit(
      Overloaded{
          [](std::monostate) { return std::string(); },
          [](bool flag) { return fmt::to_string(flag); },
          [&](int64_t integer) { return type == OptionType::Size ? exact_size(integer) : fmt::to_string(integer); },
          [](double number) { return fmt::to_string(number); },
          [](const std::string& text) { return quoted_if_needed(text); },
          [&](const TextList& list) {
            for (const std::string& item : list) parts.push_back(quoted_if_needed(item));
            return fmt::format("[{}]", fmt::join(parts, ", "));
          },
          [&](const TextMap& map) {
            for (const auto& [key, text] : map) parts.push_back(quoted_if_needed(key) + ": " + quoted_if_needed(text));
            return fmt::format("{{{}}}", fmt::join(parts, ", "));
          },
      },
      value);
}

}  // namespace onnxmill
