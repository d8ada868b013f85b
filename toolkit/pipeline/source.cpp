#include "pipeline/source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "passes/registry.h"
#include "pipeline/builtin.h"
#include "pipeline/option_values.h"
#include "pipeline/stage_tree.h"
#include "support/descriptor.h"
#include "support/input_file.h"
#include "support/quantity.h"
#include "support/text.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 8> kPipelineKeys = {"version", "passes", "stages", "output",
                                                           "keep",    "save",   "verify", "overrides"};
constexpr std::array<std::string_view, 6> kOverrideKeys = {"match", "skip", "set", "keep", "save", "verify"};
constexpr std::array<std::string_view, 2> kRepeatKeys = {"passes", "max_rounds"};
constexpr std::array<std::string_view, 2> kStepKeywords = {"repeat", "include"};
constexpr size_t kMaxFileBytes = size_t{1} << 20U;
constexpr size_t kMaxDocuments = 1000;

struct Document {
  std::string name;      ///< For messages.
  std::string identity;  ///< The same however it was reached.
  fs::path folder;
  std::string text;
};

std::string text_of(const fs::path& path) {
  const auto stamp = stamp_of(path);
  if (stamp && stamp->size > kMaxFileBytes) throw UsageError("{} is too large to be a pipeline", path.string());
  auto text = read_file(path);
  if (!text) throw UsageError("cannot read the pipeline {}: {}", path.string(), last_system_error());
  return std::move(*text);
}

void check_version(const Yaml& root) {
  const Yaml* version = root.find("version");
  if (version && parse_integer(version->text) != 1) {
    version->fail("this onnxmill reads pipelines of version 1, not {}", version->describe());
  }
}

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
  for (const std::string_view section : {"keep", "save", "verify"}) {
    if (map.find(section)) effects.push_back(fmt::format("its own {}", section));
  }
  return fmt::format("{}: {}", fmt::join(patterns, ", "), fmt::join(effects, "; "));
}

Override read_override(const Yaml& map, const PipelineSource& source, const fs::path& folder) {
  map.expect_keys("an override", kOverrideKeys);
  const Yaml* match = map.find("match");
  if (!match || match->as_list().empty()) map.fail("an override needs `match`, a pattern such as \"detectors/**\"");
  Override entry{.adjustments = Adjustments::read(map, source.stages), .sections = Sections::read(map, folder)};
  for (const Yaml& pattern : match->as_list()) entry.patterns.emplace_back(pattern.expect_text("match"));
  source.check_reach(entry.adjustments);
  entry.description = describe_override(map, entry.adjustments);
  return entry;
}

class Reader {
 public:
  /// Throws UsageError, without a position.
  Document open(const std::string& name, const fs::path& folder) {
    if (const BuiltinPipeline* builtin = find_builtin_pipeline(name)) {
      return {.name = "<" + name + ">", .identity = name, .text = std::string(builtin->yaml)};
    }
    const fs::path path = folder / name;
    std::error_code ignored;
    if (!name.contains('/') && !name.contains('.') && !fs::exists(path, ignored)) {
      std::vector<std::string_view> names;
      for (const BuiltinPipeline& builtin : builtin_pipelines()) names.push_back(builtin.name);
      throw UsageError("\"{}\" is neither a built-in pipeline nor a file{}", name, alternatives(name, names));
    }
    if (!std::ranges::contains(files_, path)) files_.push_back(path);
    const fs::path resolved = fs::canonical(path, ignored);
    return {.name = path,
            .identity = resolved.empty() ? path : resolved,
            .folder = path.parent_path(),
            .text = text_of(path)};
  }

  PipelineSource read(const Document& document) {
    const Yaml root = parse_yaml(document.text, document.name);
    if (root.is(Yaml::Kind::List)) root.fail("a pipeline is a map; put `passes:` above this list");
    check_version(root);
    root.expect_keys("a pipeline", kPipelineKeys);

    reading_.push_back(&document);
    PipelineSource source;
    const Sections shared = Sections::read(root, document.folder);
    if (const Yaml* stages = root.find("stages")) {
      read_stages(root, *stages, shared, source);
    } else {
      read_single_stage(root, shared, source);
    }
    if (const Yaml* overrides = root.find("overrides")) {
      for (const Yaml& map : overrides->as_list()) source.overrides.push_back(read_override(map, source, folder()));
    }
    reading_.pop_back();
    source.files = files_;
    return source;
  }

 private:
  /// The stage that is being read, for includes to add to.
  struct Target {
    const std::string& stage;
    Sections& sections;
    std::vector<Override>& overrides;
  };

  const fs::path& folder() const { return reading_.back()->folder; }

  void read_single_stage(const Yaml& root, const Sections& sections, PipelineSource& source) {
    if (!root.find("passes")) root.fail("a pipeline needs `passes` or `stages`; `passes: []` changes nothing");
    const Yaml* output = root.find("output");
    source.stages.push_back({.name = "main", .output = output ? read_output(*output) : OutputTemplate::mirror()});
    read_body(root, sections, source);
  }

  void read_stages(const Yaml& root, const Yaml& stages, const Sections& shared, PipelineSource& source) {
    for (const std::string_view key : {"passes", "output"}) {
      if (const Yaml* value = root.find(key)) value->fail("with `stages`, `{}` belongs inside a stage", key);
    }
    StageTree tree = read_stage_tree(stages);
    source.stages = std::move(tree.stages);
    for (const Yaml* map : tree.maps) {
      Sections sections = shared;
      sections.overlay(Sections::read(*map, folder()));
      read_body(*map, sections, source);
    }
  }

  /// Reads the passes of the first stage that has no body yet. `sections` win over those that it includes.
  void read_body(const Yaml& map, const Sections& sections, PipelineSource& source) {
    StageSource body;
    const Target target{source.stages[source.bodies.size()].name, body.sections, source.overrides};
    if (const Yaml* passes = map.find("passes")) body.steps = read_steps(*passes, target);
    body.sections.overlay(sections);
    source.bodies.push_back(std::move(body));
  }

  std::vector<Step> read_steps(const Yaml& list, const Target& target) {
    std::vector<Step> steps;
    for (const Yaml& item : list.as_list()) {
      if (item.entries.size() > 1) {
        item.entries[1].key.fail("{} needs a dash of its own if it is a pass, or more indentation if it is an option",
                                 item.entries[1].key.describe());
      }
      const Yaml nothing{.where = item.where};
      const Yaml& name = item.entries.empty() ? item : item.entries.front().key;
      const Yaml& argument = item.entries.empty() ? nothing : item.entries.front().value;
      if (name.text == "include") {
        steps.append_range(include(argument, target));
      } else if (name.text == "repeat") {
        steps.push_back(read_repeat(argument, target));
      } else {
        steps.push_back(read_pass(name, argument));
      }
    }
    return steps;
  }

  static Step read_pass(const Yaml& name, const Yaml& options) {
    const std::string keyword = name.text.contains('_') ? "" : suggestion(name.text, kStepKeywords);
    if (!keyword.empty() && !find_pass(name.text)) name.fail("unknown pass {}{}", name.describe(), keyword);
    const PassRecord& record = pass_named(name);
    Step step{.record = &record, .options = Options::defaults(record.options), .where = name.where};
    read_options(options, record.options, record.name, step.options);
    return step;
  }

  Step read_repeat(const Yaml& argument, const Target& target) {
    Step step{.where = argument.where};
    const Yaml* passes = &argument;
    if (argument.is(Yaml::Kind::Map)) {
      argument.expect_keys("repeat", kRepeatKeys);
      passes = argument.find("passes");
      if (const Yaml* rounds = argument.find("max_rounds")) {
        step.max_rounds = std::get<int64_t>(read_option(*rounds, max_rounds_spec()));
      }
    }
    if (!passes || passes->as_list().empty()) argument.fail("repeat needs a list of passes");
    step.body = read_steps(*passes, target);
    return step;
  }

  std::vector<Step> include(const Yaml& name, const Target& target) {
    const Document document = open_included(name);
    PipelineSource included = read(document);
    if (included.stages.size() > 1) name.fail("{} has several stages, so it cannot be included", document.name);
    target.sections.overlay(included.bodies.front().sections);
    for (Override& entry : included.overrides) {
      entry.only_stage = target.stage;
      for (PassSelector& skip : entry.adjustments.skips) skip.stage.reset();
      for (Setting& setting : entry.adjustments.settings) setting.pass.stage.reset();
      target.overrides.push_back(std::move(entry));
    }
    return std::move(included.bodies.front().steps);
  }

  Document open_included(const Yaml& name) {
    const std::string& text = name.expect_text("include");
    if (++includes_ > kMaxDocuments) name.fail("the pipeline has more than {} includes", kMaxDocuments);
    Document document;
    try {
      document = open(text, folder());
    } catch (const UsageError& error) {
      name.fail("{}", error.what());
    }
    TextList circle;
    for (const Document* outer : reading_) {
      if (!circle.empty() || outer->identity == document.identity) circle.push_back(outer->name);
    }
    if (!circle.empty()) {
      name.fail("pipelines include each other in a circle: {} -> {}", fmt::join(circle, " -> "), document.name);
    }
    return document;
  }

  std::vector<const Document*> reading_;  ///< Each includes the next.
  std::vector<fs::path> files_;
  size_t includes_ = 0;
};

}  // namespace

const OptionSpec& max_rounds_spec() {
  static const OptionSpec spec = {.name = "max_rounds",
                                  .type = OptionType::Integer,
                                  .summary = "After this many rounds it stops, with a warning.",
                                  .default_value = Step::kDefaultMaxRounds,
                                  .minimum = 1,
                                  .maximum = 10000};
  return spec;
}

void PipelineSource::check_reach(const Adjustments& adjustments) const {
  for (const Setting& setting : adjustments.settings) {
    const PassSelector& pass = setting.pass;
    bool reached = false;
    for (size_t i = 0; i < stages.size(); ++i) {
      for_each_pass(bodies[i].steps, [&](const Step& step) { reached |= pass.selects(stages[i], step); });
    }
    if (reached) continue;
    const std::string scope = pass.stage ? fmt::format("stage \"{}\"", *pass.stage) : "the pipeline";
    throw PipelineError(pass.where, fmt::format("{} does not run {}", scope, pass.record->name));
  }
}

PipelineSource read_pipeline(const std::string& name_or_file) {
  Reader reader;
  return reader.read(reader.open(name_or_file, {}));
}

PipelineSource read_pipeline_text(std::string_view yaml, const std::string& file) {
  return Reader().read({.name = file, .folder = fs::path(file).parent_path(), .text = std::string(yaml)});
}

}  // namespace onnxmill
