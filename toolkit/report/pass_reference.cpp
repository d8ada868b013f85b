#include "report/pass_reference.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <ranges>

#include "io/text.h"
#include "pipeline/option_values.h"
#include "pipeline/run_stage.h"
#include "support/embedded_file.h"
#include "support/text.h"

namespace onnxmill {
namespace {

struct Example {
  std::string step;  ///< As in a pipeline.
  std::string before;
  std::string after;
};

/// What an example has unless it begins with a header of its own.
constexpr std::string_view kUsualHeader = R"(<ir_version: 10, opset_import: ["" : 21]>)";

/// The model as printed, but with each header on one line, and without the usual one.
std::string example_text(const Model& model) {
  const std::string printed = print_model(model);
  std::string text;
  bool in_header = false;
  for (const auto piece : std::views::split(printed, '\n')) {
    const std::string_view line(piece);
    const std::string_view content = trimmed(line);
    if (content == "<" || content == ">") in_header = content == "<";
    if (in_header) {
      text.append(content).append(content.ends_with(',') ? " " : "");
    } else {
      text.append(line.substr(0, line.find_last_not_of(' ') + 1)).append("\n");
    }
  }
  if (text.starts_with(kUsualHeader)) text.erase(0, kUsualHeader.size());
  return std::string(trimmed(text));
}

Example run_example(const PassRecord& record, const PassRegistry& passes) {
  Example example{.step = example_step(record)};
  try {
    const Plan plan = Plan::parse("passes:\n- " + example.step, {}, passes);
    const auto model = example_model(record);
    example.before = example_text(*model);
    run_stage(*model, plan.stage_plan(0), {.check_each = true});
    example.after = example_text(*model);
  } catch (const Error& error) {
    throw ModelError("the example of {} does not work: {}", record.name, error.what());
  }
  return example;
}

/// The built-in pipelines that run each pass.
std::map<const PassRecord*, TextList> pipelines_by_pass(const PassRegistry& passes) {
  std::map<const PassRecord*, TextList> names;
  for (const EmbeddedFile& builtin : pipeline_files()) {
    const Plan plan = Plan::load({.pipeline = std::string(builtin.stem())}, passes);
    for (size_t stage = 0; stage < plan.stages().size(); ++stage) {
      for_each_pass(plan.stage_plan(stage).steps, [&](const Step& step) {
        TextList& list = names[step.record];
        if (list.empty() || list.back() != builtin.stem()) list.emplace_back(builtin.stem());
      });
    }
  }
  return names;
}

std::string describe_use(const TextList& pipelines) {
  if (pipelines.empty()) return "No built-in pipeline runs it.";
  return fmt::format("Built-in pipelines that run it: `{}`.", fmt::join(pipelines, "`, `"));
}

std::string describe_default(const OptionSpec& spec, std::string_view quote) {
  if (spec.required) return "required";
  const std::string text = format_option(spec.default_value, spec.type);
  return text.empty() ? "unset" : fmt::format("{0}{1}{0}", quote, text);
}

std::string title_of(std::string_view family) {
  return absl::AsciiStrToUpper(family.substr(0, 1)).append(family.substr(1));
}

std::string indented(std::string_view text) {
  std::string lines;
  for (const auto line : std::views::split(text, '\n')) {
    lines.append(line.empty() ? "" : "  ").append(std::string_view(line)).append("\n");
  }
  return lines;
}

std::string table_cell(std::string_view text) { return absl::StrReplaceAll(text, {{"|", "\\|"}, {"\n", " "}}); }

std::string pass_markdown(const PassRecord& record, const PassRegistry& passes, const TextList& pipelines) {
  constexpr size_t kWidth = 120;
  std::string text = fmt::format("\n### {}\n\n{}", record.name, wrapped(record.summary, 0, kWidth));
  if (!record.details.empty()) text += '\n' + wrapped(record.details, 0, kWidth);
  text += fmt::format("\n{}\n", describe_use(pipelines));
  if (!record.options.empty()) text += "\n| Option | Takes | Default | Meaning |\n|---|---|---|---|\n";
  for (const OptionSpec& spec : record.options) {
    text += fmt::format("| `{}` | {} | {} | {} |\n", spec.name, table_cell(describe_type(spec)),
                        table_cell(describe_default(spec, "`")), table_cell(spec.summary));
  }
  const Example example = run_example(record, passes);
  if (example.before == example.after) throw ModelError("{} does not change its own example", record.name);
  return text + fmt::format("\nBefore:\n\n```\n{}\n```\n\nAfter `{}`:\n\n```\n{}\n```\n", example.before, example.step,
                            example.after);
}

}  // namespace

std::unique_ptr<Model> example_model(const PassRecord& record) {
  const bool has_header = trimmed(record.example).starts_with('<');
  return parse_model(fmt::format("{}{}", has_header ? "" : kUsualHeader, record.example));
}

std::string example_step(const PassRecord& record) {
  return fmt::format("{}{}{}", record.name, record.example_options.empty() ? "" : ": ", record.example_options);
}

std::string list_passes(const PassRegistry& passes, const Terminal& terminal) {
  size_t name_width = 0;
  for (const PassRecord& pass : passes.records()) name_width = std::max(name_width, pass.name.size());
  const size_t summary_column = name_width + 4;
  const size_t width = std::max(terminal.columns().value_or(SIZE_MAX), summary_column + 40);

  std::string text;
  std::string_view family;
  for (const PassRecord& pass : passes.records()) {
    if (std::exchange(family, pass.family) != pass.family) {
      text += fmt::format("{}{}\n", text.empty() ? "" : "\n", terminal.paint(title_of(family), Colour::Bold));
    }
    const std::string name = fmt::format("  {}", pass.name);
    text += wrapped(pass.summary, summary_column, width).replace(0, name.size(), name);
  }
  return text + "\n`onnxmill passes NAME` gives a pass's options and an example.\n";
}

std::string describe_pass(const PassRecord& record, const PassRegistry& passes, const Terminal& terminal) {
  const auto heading = [&](std::string_view title) {
    return fmt::format("\n{}\n", terminal.paint(title, Colour::Bold));
  };
  std::string text = fmt::format("{}\n{}", terminal.paint(record.name, Colour::Bold), wrapped(record.summary, 2));
  if (!record.details.empty()) text += '\n' + wrapped(record.details, 2);
  text += '\n' + wrapped(describe_use(pipelines_by_pass(passes)[&record]), 2);
  if (!record.options.empty()) text += heading("Options");
  for (const OptionSpec& spec : record.options) {
    text += fmt::format("  {}: {}; {}{}\n{}", spec.name, describe_type(spec), spec.required ? "" : "by default ",
                        describe_default(spec, ""), wrapped(spec.summary, 6));
  }
  const Example example = run_example(record, passes);
  return text + heading("Before") + indented(example.before) + heading("After " + example.step) +
         indented(example.after);
}

std::string passes_markdown(const PassRegistry& passes) {
  std::string index = R"(# Passes

<!-- Generated from the pass records: edit those, then run `./dev exec pytest tests/cli -k generated --regenerate`. -->

A [pipeline](pipelines.md) lists these by name. `onnxmill passes NAME` prints the same text. The examples are in ONNX
text, at opset 21 unless they say otherwise, and each "after" is what the pass gives.

| Family | Pass | Does |
|---|---|---|
)";
  auto pipelines = pipelines_by_pass(passes);
  std::string sections;
  std::string_view family;
  for (const PassRecord& record : passes.records()) {
    const bool opens_family = std::exchange(family, record.family) != record.family;
    if (opens_family) sections += fmt::format("\n## {}\n", title_of(family));
    index += fmt::format("| {0} | [`{1}`](#{1}) | {2} |\n", opens_family ? title_of(family) : "", record.name,
                         table_cell(record.summary));
    sections += pass_markdown(record, passes, pipelines[&record]);
  }
  return index + sections;
}

}  // namespace onnxmill
