#include "pipeline/adjustments.h"

#include <algorithm>

#include "pipeline/option_values.h"
#include "support/text.h"
#include "support/yaml_parser.h"

namespace onnxmill {
namespace {

/// What the names and paths in an adjustment refer to.
struct AdjustmentScope {
  std::span<const Stage> stages;
  const PassRegistry& passes;
  std::filesystem::path folder;
};

/// Takes `STAGE:` off the front of `text`. A later colon may belong to the name of a tensor.
std::optional<std::string> take_stage(std::string& text, const std::string& where, std::span<const Stage> stages) {
  const size_t colon = text.find(':');
  if (colon == std::string::npos) return std::nullopt;
  std::string stage = text.substr(0, colon);
  std::vector<std::string_view> names;
  for (const Stage& known : stages) names.emplace_back(known.name);
  if (std::ranges::contains(names, stage)) {
    text.erase(0, colon + 1);
    return stage;
  }
  if (stage.contains('.')) return std::nullopt;
  throw YamlError(where, fmt::format("unknown stage \"{}\"{}", stage, alternatives(stage, names)));
}

PassSelector read_selector(std::string text, const std::string& where, const AdjustmentScope& scope) {
  auto stage = take_stage(text, where, scope.stages);
  return {.stage = std::move(stage), .record = &pass_named(Yaml::scalar(text, where), scope.passes), .where = where};
}

/// Reads `[STAGE:]PASS.OPTION[.KEY]`, and gives the key.
std::optional<std::string> read_option_path(const Yaml& target, const AdjustmentScope& scope, Setting& setting) {
  std::string text = target.text;
  auto stage = take_stage(text, target.where, scope.stages);
  const size_t dot = text.find('.');
  const Yaml pass_name = Yaml::scalar(text.substr(0, dot), target.where);
  const PassRecord& record = pass_named(pass_name, scope.passes);
  if (dot == std::string::npos) target.fail("name an option too, as in {}.OPTION", record.name);
  setting.pass = {.stage = std::move(stage), .record = &record, .where = target.where};

  text.erase(0, dot + 1);
  const size_t key_dot = text.find('.');
  setting.spec = &option_named(Yaml::scalar(text.substr(0, key_dot), target.where), record.options, record.name);
  if (key_dot == std::string::npos) return std::nullopt;
  if (setting.spec->type != OptionType::Map) target.fail("{} is not a map, so it has no keys", setting.spec->name);
  setting.extends_map = true;
  return text.substr(key_dot + 1);
}

Yaml map_of(const std::string& key, Yaml value) {
  Yaml map{.kind = Yaml::Kind::Map, .where = value.where};
  map.entries.push_back({.key = Yaml::scalar(key, map.where), .value = std::move(value)});
  return map;
}

Setting read_setting(const Yaml& target, const Yaml& value, const AdjustmentScope& scope) {
  Setting setting;
  const auto key = read_option_path(target, scope, setting);
  setting.value = read_option(key ? map_of(*key, value) : value, *setting.spec, scope.folder);
  return setting;
}

/// A shell has already taken off the quotes, so only lists and maps are read as YAML.
Yaml command_line_value(const std::string& text, const OptionSpec& spec, const std::string& where) {
  const bool takes_collection = spec.takes_list() || spec.type == OptionType::Map;
  if (takes_collection && (text.starts_with('[') || text.starts_with('{'))) return parse_inline_yaml(text, where);
  if (spec.type != OptionType::Text && text == "null") return {.where = where};
  if (!spec.takes_list()) return Yaml::scalar(text, where);
  Yaml list{.kind = Yaml::Kind::List, .where = where};
  for (std::string& item : split(text, ',')) list.items.push_back(Yaml::scalar(std::move(item), where));
  return list;
}

Setting read_setting(const std::string& argument, const AdjustmentScope& scope) {
  const std::string where = "--set " + argument;
  const size_t equals = argument.find('=');
  if (equals == std::string::npos) throw YamlError(where, "expected [STAGE:]PASS.OPTION=VALUE");
  const Yaml target = Yaml::scalar(std::string(trimmed(std::string_view(argument).substr(0, equals))), where);
  Setting probe;
  read_option_path(target, scope, probe);
  return read_setting(target, command_line_value(argument.substr(equals + 1), *probe.spec, where), scope);
}

void assign(const Setting& setting, Options& options) {
  OptionValue& current = options.values[std::string(setting.spec->name)];
  auto* map = std::get_if<TextMap>(&current);
  if (map && setting.extends_map) {
    for (const auto& [key, text] : std::get<TextMap>(setting.value)) (*map)[key] = text;
  } else {
    current = setting.value;
  }
}

}  // namespace

Adjustments Adjustments::read(const Yaml& override_map, std::span<const Stage> stages, const PassRegistry& passes,
                              const std::filesystem::path& folder) {
  const AdjustmentScope scope{stages, passes, folder};
  Adjustments adjustments;
  if (const Yaml* skip = override_map.find("skip")) {
    for (const Yaml& name : skip->as_list()) {
      adjustments.skips.push_back(read_selector(name.expect_text("a pass to skip"), name.where, scope));
    }
  }
  if (const Yaml* set = override_map.find("set")) {
    for (const auto& [target, value] : set->expect_map("set")) {
      adjustments.settings.push_back(read_setting(target, value, scope));
    }
  }
  return adjustments;
}

Adjustments Adjustments::read(const PlanRequest& request, std::span<const Stage> stages, const PassRegistry& passes) {
  const AdjustmentScope scope{stages, passes, {}};
  Adjustments adjustments;
  for (const std::string& argument : request.skips) {
    for (const std::string& name : split(argument, ',')) {
      adjustments.skips.push_back(read_selector(name, "--skip " + argument, scope));
    }
  }
  for (const std::string& argument : request.settings) adjustments.settings.push_back(read_setting(argument, scope));
  return adjustments;
}

void Adjustments::apply(const Stage& stage, std::vector<Step>& steps) const {
  for (Step& step : steps) {
    apply(stage, step.body);
    for (const Setting& setting : settings) {
      if (setting.pass.selects(stage, step)) assign(setting, step.options);
    }
  }
  std::erase_if(steps, [&](const Step& step) {
    if (step.is_repeat()) return step.body.empty();
    return std::ranges::any_of(skips, [&](const PassSelector& skip) { return skip.selects(stage, step); });
  });
}

}  // namespace onnxmill
