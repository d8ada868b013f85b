#include "pipeline/stage_tree.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "support/yaml_parser.h"

namespace onnxmill {
namespace {

constexpr std::array<std::string_view, 7> kStageKeys = {"from", "passes", "output", "keep", "save", "verify", "target"};

class TreeReader {
 public:
  explicit TreeReader(const Yaml& stages) : entries_(stages.expect_map("stages")) {
    if (entries_.empty()) stages.fail("`stages` is empty");
  }

  StageTree read() {
    for (const Yaml::Entry& entry : entries_) place(entry);
    for (const Yaml::Entry& entry : entries_) {
      const Stage& stage = tree_.stages[placed_.at(entry.key.text)];
      if (!stage.output && stage.children.empty()) {
        entry.key.fail(
            R"(stage "{0}" writes nothing and no stage starts from it; add `output: "{0}/{{dir}}/{{name}}"`)",
            stage.name);
      }
    }
    return std::move(tree_);
  }

 private:
  /// Adds a stage after those that it descends from, and gives its index.
  size_t place(const Yaml::Entry& entry) {
    const std::string& name = entry.key.text;
    if (const auto found = placed_.find(name); found != placed_.end()) return found->second;
    if (name.empty() || name.find_first_of(":=,") != std::string::npos) {
      entry.key.fail("a stage's name must not be empty or contain a colon, a comma or an equals sign");
    }
    entry.value.expect_keys(fmt::format("stage \"{}\"", name), kStageKeys);

    Stage stage{.name = name};
    if (const Yaml* from = entry.value.find("from")) stage.parent = place_parent(name, *from);
    if (const Yaml* output = entry.value.find("output")) stage.output = read_distinct_output(name, *output);
    for (const std::string_view key : {"save", "verify"}) {
      const Yaml* section = entry.value.find(key);
      if (section && !stage.output) section->fail("`{}` has no effect in a stage without `output`", key);
    }
    const size_t index = tree_.stages.size();
    if (stage.parent) tree_.stages[*stage.parent].children.push_back(index);
    tree_.stages.push_back(std::move(stage));
    tree_.maps.push_back(&entry.value);
    placed_[name] = index;
    return index;
  }

  size_t place_parent(std::string_view child, const Yaml& from) {
    const Yaml::Entry& parent = entry_named(from);
    waiting_.push_back(child);
    if (const auto start = std::ranges::find(waiting_, from.text); start != waiting_.end()) {
      from.fail("stages start from each other in a circle: {} -> {}", fmt::join(start, waiting_.end(), " -> "),
                from.text);
    }
    const auto check_depth = [&](size_t depth) {
      if (depth >= kMaxYamlNesting) from.fail("a chain of `from` has more than {} stages", kMaxYamlNesting);
    };
    check_depth(waiting_.size());
    const size_t index = place(parent);
    waiting_.pop_back();
    size_t depth = 0;
    for (std::optional above = index; above; above = tree_.stages[*above].parent) check_depth(++depth);
    return index;
  }

  const Yaml::Entry& entry_named(const Yaml& name) const {
    std::vector<std::string_view> names;
    for (const Yaml::Entry& entry : entries_) {
      if (entry.key.text == name.expect_text("from")) return entry;
      names.emplace_back(entry.key.text);
    }
    name.fail("unknown stage {}{}", name.describe(), alternatives(name.text, names));
  }

  OutputTemplate read_distinct_output(const std::string& stage, const Yaml& value) {
    OutputTemplate output = read_output(value);
    // No template can spell this path, so two that agree on it agree on every model.
    const auto [writer, is_new] = writers_.try_emplace(output.expand("{/}.onnx"), stage);
    if (!is_new) value.fail(R"(stages "{}" and "{}" would write the same files)", writer->second, stage);
    return output;
  }

  std::span<const Yaml::Entry> entries_;
  StageTree tree_;
  std::map<std::string, size_t> placed_;
  std::map<std::string, std::string> writers_;
  std::vector<std::string_view> waiting_;  ///< Each starts from the next.
};

}  // namespace

StageTree read_stage_tree(const Yaml& stages) { return TreeReader(stages).read(); }

OutputTemplate read_output(const Yaml& value) {
  if (value.is(Yaml::Kind::Map)) value.fail("put quotes around an output that starts with {{");
  const std::string& text = value.expect_text("output");
  try {
    return OutputTemplate(text);
  } catch (const UsageError& error) {
    value.fail("{}", error.what());
  }
}

}  // namespace onnxmill
