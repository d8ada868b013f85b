#include "pipeline/yaml.h"

#include <fmt/ranges.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <sstream>

#include "support/text.h"

namespace onnxmill {
namespace {

using Locate = std::function<std::string(const YAML::Mark&)>;

/// Builds the tree from the parser's events, since yaml-cpp's own tree lets duplicate keys and cycles through.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(Locate locate) : locate_(std::move(locate)) { root_.where = locate_(YAML::Mark()); }

  Yaml take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add({.where = locate_(mark)}, anchor, 1); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    add(Yaml::scalar(value, locate_(mark)), anchor, 1);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) throw PipelineError(locate_(mark), "an alias cannot be part of what it refers to");
    aliased_values_ += found->second.size;
    if (aliased_values_ > kMaxAliasedValues) throw PipelineError(locate_(mark), "the aliases expand to too much");
    add(found->second.value, YAML::NullAnchor, found->second.size);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Yaml::Kind::List, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Yaml::Kind::Map, mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  static constexpr size_t kMaxAliasedValues = 100'000;
  static constexpr size_t kMaxDepth = 64;

  struct Subtree {
    Yaml value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    size_t size = 1;
  };

  void open(Yaml::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == kMaxDepth) throw PipelineError(locate_(mark), "lists and maps are nested too deeply");
    open_.push_back({.value = {.kind = kind, .where = locate_(mark)}, .anchor = anchor});
  }

  void close() {
    Subtree closed = std::move(open_.back());
    open_.pop_back();
    if (closed.value.is(Yaml::Kind::Map)) closed.value.entries = pair_up(std::exchange(closed.value.items, {}));
    add(std::move(closed.value), closed.anchor, closed.size);
  }

  void add(Yaml value, YAML::anchor_t anchor, size_t size) {
    if (anchor != YAML::NullAnchor) anchored_[anchor] = {.value = value, .size = size};
    if (!open_.empty()) {
      open_.back().value.items.push_back(std::move(value));
      open_.back().size += size;
    } else if (!value.is(Yaml::Kind::Null)) {
      if (!root_.is(Yaml::Kind::Null)) value.fail("a second document starts here; a file holds one pipeline");
      root_ = std::move(value);
    }
  }

  static std::vector<Yaml::Entry> pair_up(std::vector<Yaml> keys_and_values) {
    std::vector<Yaml::Entry> entries;
    std::set<std::string> seen;
    Yaml merged;
    for (size_t i = 0; i + 1 < keys_and_values.size(); i += 2) {
      Yaml& key = keys_and_values[i];
      Yaml& value = keys_and_values[i + 1];
      if (!seen.insert(key.expect_text("a key")).second) key.fail("the key {} is given twice", key.describe());
      if (value.is(Yaml::Kind::Null)) value.where = key.where;  // The parser points at whatever comes next.
      if (key.text == "<<") {
        merged = std::move(value);
      } else {
        entries.push_back({.key = std::move(key), .value = std::move(value)});
      }
    }
    for (const Yaml& source : merged.as_list()) {
      for (const Yaml::Entry& entry : source.expect_map("<<")) {
        if (seen.insert(entry.key.text).second) entries.push_back(entry);
      }
    }
    return entries;
  }

  Locate locate_;
  Yaml root_;
  std::vector<Subtree> open_;  ///< An open map holds its keys and values in turn, as items.
  std::map<YAML::anchor_t, Subtree> anchored_;
  size_t aliased_values_ = 0;
};

/// The parser's own messages do not tell what a person is likely to have done.
std::string_view likely_cause(std::string_view text, int line_index) {
  std::istringstream lines{std::string(text)};
  std::string line;
  for (int i = 0; i <= line_index; ++i) std::getline(lines, line);
  if (line.substr(0, line.find_first_not_of(" \t")).contains('\t')) return "; indent with spaces, not tabs";
  if (line.starts_with("```")) return "; take out the lines of backticks";
  if (text.contains("\u00a0")) return "; the file has no-break spaces, which YAML does not take for spaces";
  if (text.contains('\r') && !text.contains('\n')) return "; end lines with LF or CRLF, not CR alone";
  if (line.contains(": {dir}") || line.contains(": {stem}") || line.contains(": *") || line.contains("- *")) {
    return "; put quotes around text that starts with { or *";
  }
  return "";
}

Yaml parse(std::string_view text, const Locate& locate) {
  std::istringstream stream{std::string(text)};
  TreeBuilder builder(locate);
  try {
    YAML::Parser parser(stream);
    // A bound, because the parser takes a stray comma for an endless row of empty documents.
    constexpr int kMaxDocuments = 8;
    for (int count = 0; parser.HandleNextDocument(builder); ++count) {
      if (count == kMaxDocuments) throw PipelineError(locate(YAML::Mark()), "not valid YAML: stray punctuation");
    }
  } catch (const YAML::Exception& error) {
    throw PipelineError(locate(error.mark),
                        fmt::format("not valid YAML: {}{}", error.msg, likely_cause(text, error.mark.line)));
  }
  return builder.take_root();
}

}  // namespace

Yaml Yaml::scalar(std::string text, std::string where) {
  return {.kind = Kind::Scalar, .where = std::move(where), .text = std::move(text)};
}

const Yaml* Yaml::find(std::string_view key) const {
  for (const Entry& entry : entries) {
    if (entry.key.text == key) return &entry.value;
  }
  return nullptr;
}

std::span<const Yaml> Yaml::as_list() const {
  if (is(Kind::List) || is(Kind::Null)) return items;
  return {this, 1};
}

std::string Yaml::describe() const {
  constexpr size_t kMaxShown = 80;
  switch (kind) {
    case Kind::Scalar: return fmt::format("\"{}{}\"", text.substr(0, kMaxShown), text.size() > kMaxShown ? "..." : "");
    case Kind::List: return "a list";
    case Kind::Map: return "a map";
    case Kind::Null: break;
  }
  return "nothing";
}

const std::string& Yaml::expect_text(std::string_view what) const {
  if (!is(Kind::Scalar)) fail("expected text for {}, found {}", what, describe());
  return text;
}

std::span<const Yaml::Entry> Yaml::expect_map(std::string_view what) const {
  if (!is(Kind::Map) && !is(Kind::Null)) fail("expected `key: value` pairs for {}, found {}", what, describe());
  return entries;
}

void Yaml::expect_keys(std::string_view what, std::span<const std::string_view> valid) const {
  for (const auto& [key, value] : expect_map(what)) {
    if (!std::ranges::contains(valid, key.text)) {
      key.fail("unknown key {} in {}{}", key.describe(), what, alternatives(key.text, valid));
    }
  }
}

Yaml parse_yaml(std::string_view text, std::string_view file) {
  return parse(text, [file](const YAML::Mark& mark) {
    return fmt::format("{}:{}:{}", file, std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1);
  });
}

Yaml parse_inline_yaml(std::string_view text, std::string_view where) {
  return parse(text, [where](const YAML::Mark&) { return std::string(where); });
}

std::string alternatives(std::string_view wrong, std::span<const std::string_view> valid) {
  if (valid.empty()) return "; there are none";
  const std::string nearest = suggestion(wrong, valid);
  return nearest.empty() ? fmt::format("; choose from {}", fmt::join(valid, ", ")) : nearest;
}

}  // namespace onnxmill
