#include "report/plan_view.h"

#include <fmt/ranges.h>

#include "pipeline/option_values.h"
#include "pipeline/sections.h"
#include "report/json_writer.h"
#include "support/text.h"

namespace onnxmill {
namespace {

/// The name, and the options that are not at their defaults.
std::string describe_pass(const Step& step) {
  TextList options;
  for (const OptionSpec& spec : step.record->options) {
    const OptionValue& value = step.options.values.find(spec.name)->second;
    if (value != spec.default_value)
      options.push_back(fmt::format("{}: {}", spec.name, format_option(value, spec.type)));
  }
  if (options.empty()) return step.record->name + (step.is_implied ? ", if nodes were rewritten" : "");
  return fmt::format("{}: {{{}}}", step.record->name, fmt::join(options, ", "));
}

void list_steps(const std::vector<Step>& steps, const std::string& indent, TextList& lines) {
  for (const Step& step : steps) {
    if (step.is_repeat()) {
      lines.push_back(fmt::format("{}- repeat, with max_rounds {}{}:", indent, step.max_rounds,
                                  step.follows_change ? ", if the step before made a change" : ""));
      list_steps(step.body, indent + "    ", lines);
    } else {
      lines.push_back(fmt::format("{}- {}", indent, describe_pass(step)));
    }
  }
}

TextList describe_stage(const Stage& stage, const StagePlan& plan) {
  TextList lines;
  list_steps(plan.steps, "", lines);
  if (lines.empty()) lines.emplace_back("no passes");
  const auto add_kept = [&](std::string_view kind, const TextList& names) {
    if (!names.empty()) lines.push_back(fmt::format("keep {}: {}", kind, fmt::join(names, ", ")));
  };
  if (plan.target) lines.push_back("target: " + plan.target->name);
  add_kept("nodes", plan.keep.nodes);
  add_kept("values", plan.keep.values);
  add_kept("ops", plan.keep.ops);
  if (stage.output && plan.save != SaveOptions()) {
    const auto size = [](uint64_t bytes) { return format_option(static_cast<int64_t>(bytes), OptionType::Size); };
    lines.push_back(fmt::format("save: {{external_data: {}, size_threshold: {}, alignment: {}}}",
                                name_of(plan.save.external_data), size(plan.save.size_threshold),
                                size(plan.save.alignment)));
  }
  if (plan.verify) lines.emplace_back(plan.verify->required ? "verify, required" : "verify");
  return lines;
}

/// `branch` goes before the stage's name, and `trunk` before each line below it.
std::string draw_stage(const Plan& plan, size_t index, const std::string& branch, const std::string& trunk,
                       const Terminal& terminal) {
  const Stage& stage = plan.stages()[index];
  std::string text = branch + terminal.paint(printable(stage.name), Colour::Bold);
  if (stage.output) text += " -> " + terminal.paint(printable(stage.output->text()), Colour::Green);
  text += '\n';
  for (const std::string& line : describe_stage(stage, plan.stage_plan(index))) {
    text += fmt::format("{}{} {}\n", trunk, stage.children.empty() ? " " : "│", printable(line));
  }
  for (const size_t child : stage.children) {
    const bool is_last = child == stage.children.back();
    text += draw_stage(plan, child, trunk + (is_last ? "└── " : "├── "), trunk + (is_last ? "    " : "│   "), terminal);
  }
  return text;
}

}  // namespace

std::string draw_plan(const Plan& plan, const Terminal& terminal) {
  std::string text;
  for (size_t index = 0; index < plan.stages().size(); ++index) {
    if (!plan.stages()[index].parent) text += draw_stage(plan, index, "", "", terminal);
  }
  const TextList overrides = plan.describe_overrides();
  if (!overrides.empty()) text += fmt::format("\n{}\n", terminal.paint("Overrides", Colour::Bold));
  for (const std::string& line : overrides) text += fmt::format("  {}\n", printable(line));
  return text;
}

std::string plan_json(const Plan& plan) {
  JsonWriter json(/*spread_depth=*/2);
  json.begin_object().field("version", 1).key("files").begin_list();
  for (const std::filesystem::path& file : plan.files()) json.value(file.native());
  json.end().field("copy_extra", plan.copies_extra()).key("outputs").begin_list();
  for (size_t index = 0; index < plan.stages().size(); ++index) {
    const Stage& stage = plan.stages()[index];
    if (!stage.output) continue;
    json.begin_object().field("stage", stage.name).field("path", stage.output->text());
    const StagePlan& stage_plan = plan.stage_plan(index);
    json.field("external_data", name_of(stage_plan.save.external_data));
    json.field("verify", stage_plan.verify.has_value());
    json.field("reads_data", !stage_plan.model_files.empty()).end();
  }
  return json.end().end().take();
}

}  // namespace onnxmill
