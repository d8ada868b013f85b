#include "pipeline/source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "pipeline/option_values.h"
#include "pipeline/stage_tree.h"
#include "pipeline/target_steps.h"
#include "support/document.h"
#include "support/quantity.h"
#include "support/text.h"
#include "support/yaml_parser.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 10> kPipelineKeys = {"version", "target", "passes", "stages",    "output",
                                                            "keep",    "save",   "verify", "overrides", "copy_extra"};
constexpr std::array<std::string_view, 2> kRepeatKeys = {"passes", "max_rounds"};
constexpr std::array<std::string_view, 2> kStepKeywords = {"repeat", "include"};

void check_version(const Yaml& root) {
  const Yaml* version = root.find("version");
  if (version && parse_integer(version->text) != 1) {
    version->fail("this onnxmill reads pipelines of version 1, not {}", version->describe());
  }
}

class Reader {
 public:
  explicit Reader(const PassRegistry& passes) : passes_(passes) {}

  PipelineSource read(const Document& document) {
    const Yaml root = parse_yaml(document.bytes, document.name, size_);
    if (root.is(Yaml::Kind::List)) root.fail("a pipeline is a map; put `passes:` above this list");
    check_version(root);
    root.expect_keys("a pipeline", kPipelineKeys);
    const Yaml* overrides = root.find("overrides");

    if (!document.file.empty() && !std::ranges::contains(files_, document.file)) files_.push_back(document.file);
    reading_.push_back(&document);
    PipelineSource source;
    if (const Yaml* flag = root.find("copy_extra")) {
      source.copy_extra = read_option(*flag, copy_extra_spec(), folder()) == OptionValue(true);
    }
    const Sections shared = Sections::read(root, folder());
    if (const Yaml* stages = root.find("stages")) {
      read_stages(root, *stages, shared, source);
    } else {
      read_single_stage(root, shared, source);
    }
    for (const Yaml& map : overrides ? overrides->as_list() : std::span<const Yaml>()) {
      source.overrides.push_back(read_override(map, source.stages, passes_, folder()));
      source.note_passes_of(source.overrides.back().sections.target().get(), passes_);
      source.check_reach(source.overrides.back().adjustments);
    }
    reading_.pop_back();
    if (reading_.empty()) source.files = files_;
    return source;
  }

 private:
  /// The stage that is being read, for includes to add to.
  struct OpenStage {
    const std::string& stage;
    Sections& sections;
    std::vector<Override>& overrides;
  };

  fs::path folder() const { return reading_.back()->file.parent_path(); }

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
    for (const std::string_view key : {"keep", "save", "verify"}) {  // Each stage gets a copy.
      if (const Yaml* value = root.find(key)) size_.add(value->size * stages.entries.size(), value->where);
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
    const OpenStage open{source.stages[source.bodies.size()].name, body.sections, source.overrides};
    if (const Yaml* passes = map.find("passes")) body.steps = read_steps(*passes, open);
    body.sections.overlay(sections);
    source.note_passes_of(body.sections.target().get(), passes_);
    source.bodies.push_back(std::move(body));
  }

  std::vector<Step> read_steps(const Yaml& list, const OpenStage& open) {
    if (++nesting_ > kMaxYamlNesting) list.fail("repeats and includes are nested more than {} deep", kMaxYamlNesting);
    std::vector<Step> steps;
    for (const Yaml& item : list.as_list()) {
      if (item.entries.size() > 1) {
        item.entries[1].key.fail("{} needs a dash of its own if it is a pass, or more indentation if it is an option",
                                 item.entries[1].key.describe());
      }
      const Yaml nothing{.where = item.where};
      const Yaml& name = item.entries.empty() ? item : item.entries.front().key;
      const Yaml& argument = item.entries.empty() ? nothing : item.entries.front().value;
      if (item.is(Yaml::Kind::List)) {  // An alias of a list can be nothing else.
        steps.append_range(read_steps(item, open));
      } else if (name.text == "include") {
        steps.append_range(include(argument, open));
      } else if (name.text == "repeat") {
        steps.push_back(read_repeat(argument, open));
      } else {
        steps.push_back(read_pass(name, argument));
      }
    }
    --nesting_;
    return steps;
  }

  Step read_pass(const Yaml& name, const Yaml& options) const {
    const std::string keyword = name.text.contains('_') ? "" : suggestion(name.text, kStepKeywords);
    if (!keyword.empty() && !passes_.find(name.text)) name.fail("unknown pass {}{}", name.describe(), keyword);
    const PassRecord& record = pass_named(name, passes_);
    Step step{.record = &record,
              .options = Options::defaults(record.options),
              .is_built_in = reading_.back()->file.empty(),
              .where = name.where};
    read_options(options, record.options, record.name, step.options, folder());
    return step;
  }

  Step read_repeat(const Yaml& argument, const OpenStage& open) {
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
    step.body = read_steps(*passes, open);
    return step;
  }

  std::vector<Step> include(const Yaml& name, const OpenStage& open) {
    const Document document = open_included(name);
    PipelineSource included = read(document);
    if (included.stages.size() > 1) name.fail("{} has several stages, so it cannot be included", document.name);
    open.sections.overlay(included.bodies.front().sections);
    for (Override& entry : included.overrides) {
      entry.only_stage = open.stage;
      for (PassSelector& skip : entry.adjustments.skips) skip.stage.reset();
      for (Setting& setting : entry.adjustments.settings) setting.pass.stage.reset();
      open.overrides.push_back(std::move(entry));
    }
    return std::move(included.bodies.front().steps);
  }

  Document open_included(const Yaml& name) {
    name.expect_text("include");
    Document document = open_document("pipeline", pipeline_files(), name, folder());
    TextList circle;
    for (const Document* outer : reading_) {
      if (!circle.empty() || outer->identity == document.identity) circle.push_back(outer->name);
    }
    if (!circle.empty()) {
      name.fail("pipelines include each other in a circle: {} -> {}", fmt::join(circle, " -> "), document.name);
    }
    return document;
  }

  const PassRegistry& passes_;
  std::vector<const Document*> reading_;  ///< Each includes the next.
  std::vector<fs::path> files_;
  YamlSize size_;
  size_t nesting_ = 0;
};

}  // namespace

const OptionSpec& copy_extra_spec() {
  static const OptionSpec kSpec{"copy_extra", OptionType::Flag, "Also copies the other files, as `--copy-extra` does.",
                                false};
  return kSpec;
}

const OptionSpec& max_rounds_spec() {
  static const OptionSpec spec = {.name = "max_rounds",
                                  .type = OptionType::Integer,
                                  .summary = "After this many rounds it stops, with a warning.",
                                  .default_value = Step::kDefaultMaxRounds,
                                  .minimum = 1,
                                  .maximum = 10000};
  return spec;
}

void PipelineSource::note_passes_of(const Target* target, const PassRegistry& passes) {
  if (!target || !target->repairs) return;
  for (const auto steps_for : {repairs_for, last_steps_for})
    for_each_pass(steps_for(*target, passes), [&](const Step& step) { added_passes.insert(step.record); });
}

std::optional<std::string> PipelineSource::why_unreached(const PassSelector& pass) const {
  bool reached = pass.record->ends_stages || added_passes.contains(pass.record);
  for (size_t i = 0; i < stages.size(); ++i) {
    for_each_pass(bodies[i].steps, [&](const Step& step) { reached |= pass.selects(stages[i], step); });
  }
  if (reached) return std::nullopt;
  const std::string scope = pass.stage ? fmt::format("stage \"{}\"", *pass.stage) : "the pipeline";
  return fmt::format("{} does not run {}", scope, pass.record->name);
}

void PipelineSource::check_reach(const Adjustments& adjustments) const {
  for (const Setting& setting : adjustments.settings) {
    if (const auto why = why_unreached(setting.pass)) throw YamlError(setting.pass.where, *why);
  }
}

PipelineSource read_pipeline(const std::string& name_or_file, const PassRegistry& passes) {
  if (name_or_file != "-") return Reader(passes).read(open_document("pipeline", pipeline_files(), name_or_file, {}));
  Document document = open_document("pipeline", {}, "/dev/stdin", {});
  document.name = "<pipeline>";
  document.file = name_or_file;  // So its paths start at the working directory.
  PipelineSource source = Reader(passes).read(document);
  std::erase(source.files, document.file);
  return source;
}

PipelineSource read_pipeline_text(std::string_view yaml, const std::string& file, const PassRegistry& passes) {
  return Reader(passes).read({.name = file, .file = file, .bytes = std::string(yaml)});
}

}  // namespace onnxmill
