#include "pipeline/override.h"

#include <fmt/ranges.h>

#include <array>

#include "pipeline/option_values.h"

namespace onnxmill {
namespace {

constexpr std::array<std::string_view, 7> kOverrideKeys = {"match", "skip", "set", "keep", "save", "verify", "target"};

std::string describe_override(const Yaml& map, const Adjustments& adjustments) {
  const auto name = [](const PassSelector& pass) {
    return fmt::format("{}{}", pass.stage ? *pass.stage + ":" : "", pass.record->name);
  };
  TextList patterns;
  for (const Yaml& pattern : map.find("match")->as_list()) patterns.push_back(pattern.text);
  TextList effects;
  for (const PassSelector& skip : adjustments.skips) effects.push_back("skip " + name(skip));
  for (const Setting& setting : adjustments.settings) {
    effects.push_back(fmt::format("set {}.{}={}", name(setting.pass), setting.spec->name,
                                  format_option(setting.value, setting.spec->type)));
  }
  for (const std::string_view section : {"keep", "save", "verify", "target"}) {
    if (map.find(section)) effects.push_back(fmt::format("its own {}", section));
  }
  return fmt::format("{}: {}", fmt::join(patterns, ", "), fmt::join(effects, "; "));
}

}  // namespace

Override read_override(const Yaml& map, std::span<const Stage> stages, const PassRegistry& passes,
                       const std::filesystem::path& folder) {
  map.expect_keys("an override", kOverrideKeys);
  const Yaml* match = map.find("match");
  if (!match || match->as_list().empty()) map.fail("an override needs `match`, a pattern such as \"detectors/**\"");
  Override entry{.adjustments = Adjustments::read(map, stages, passes, folder),
                 .sections = Sections::read(map, folder)};
  for (const Yaml& pattern : match->as_list()) entry.patterns.emplace_back(pattern.expect_text("match"));
  entry.description = describe_override(map, entry.adjustments);
  return entry;
}

}  // namespace onnxmill
