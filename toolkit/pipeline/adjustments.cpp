#include "pipeline/adjustments.h"

#include <algorithm>

#include "pipeline/option_values.h"
#include "pipeline/sections.h"
#include "support/text.h"
#include "support/yaml_parser.h"

namespace onnxmill {
namespace {

/// What the names and paths in an adjustment refer to.
struct AdjustmentScope {
  std::span<const Stage> stages;
  const PassRegistry& passes;
  std::filesystem::path folder;
  bool is_command_line = false;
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

constexpr std::string_view kVerifyPrefix = "verify.";

/// Reads `OPTION[.KEY]`, and gives the key.
std::optional<std::string> read_option_and_key(const std::string& text, const Yaml& target, std::string_view owner,
                                               std::span<const OptionSpec> specs, Setting& setting) {
  const size_t dot = text.find('.');
  setting.spec = &option_named(Yaml::scalar(text.substr(0, dot), target.where), specs, owner);
  if (dot == std::string::npos) return std::nullopt;
  if (setting.spec->type != OptionType::Map) target.fail("{} is not a map, so it has no keys", setting.spec->name);
  setting.extends_map = true;
  return text.substr(dot + 1);
}

/// Reads `[STAGE:]PASS.OPTION[.KEY]`, and gives the key. On the command line, `verify` may stand for the pass.
std::optional<std::string> read_option_path(const Yaml& target, const AdjustmentScope& scope, Setting& setting) {
  std::string text = target.text;
  if (scope.is_command_line && text.starts_with(kVerifyPrefix))
    return read_option_and_key(text.substr(kVerifyPrefix.size()), target, "verify", verify_specs(), setting);
  auto stage = take_stage(text, target.where, scope.stages);
  const size_t dot = text.find('.');
  const Yaml pass_name = Yaml::scalar(text.substr(0, dot), target.where);
  const PassRecord& record = pass_named(pass_name, scope.passes);
  if (dot == std::string::npos) target.fail("name an option too, as in {}.OPTION", record.name);
  setting.pass = {.stage = std::move(stage), .record = &record, .where = target.where};
  return read_option_and_key(text.substr(dot + 1), target, record.name, record.options, setting);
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

/// Only to a pass that reads files anyway, since samples would turn a plain quantization into a calibrated one.
void give_samples(const TextList& samples, Step& step) {
  if (!step.record->model_files || !step.record->model_files(step.options)) return;
  for (const OptionSpec& spec : step.record->options) {
    if (spec.is_per_model && spec.type == OptionType::Files) step.options.values[std::string(spec.name)] = samples;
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
  const AdjustmentScope scope{.stages = stages, .passes = passes, .is_command_line = true};
  Adjustments adjustments;
  for (const std::string& argument : request.skips) {
    for (const std::string& name : split(argument, ',')) {
      adjustments.skips.push_back(read_selector(name, "--skip " + argument, scope));
    }
  }
  adjustments.samples = request.data;
  if (!request.data.empty()) adjustments.verify.values["data"] = request.data;
  if (request.runtime) adjustments.verify_defaults.values["runtime"] = *request.runtime;
  for (const std::string& argument : request.settings) {
    Setting setting = read_setting(argument, scope);
    if (setting.pass.record) {
      adjustments.settings.push_back(std::move(setting));
    } else {
      assign(setting, adjustments.verify);
    }
  }
  return adjustments;
}

void Adjustments::apply(const Stage& stage, std::vector<Step>& steps) const {
  for (Step& step : steps) {
    apply(stage, step.body);
    for (const Setting& setting : settings) {
      if (setting.pass.selects(stage, step)) assign(setting, step.options);
    }
    if (!samples.empty() && !step.is_repeat()) give_samples(samples, step);
  }
  std::erase_if(steps, [&](const Step& step) {
    if (step.is_repeat()) return step.body.empty();
    return std::ranges::any_of(skips, [&](const PassSelector& skip) { return skip.selects(stage, step); });
  });
}

}  // namespace onnxmill
