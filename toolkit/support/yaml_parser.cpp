#include "support/yaml_parser.h"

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

constexpr std::string_view kNoBreakSpace = "\u00a0";

/// YAML takes each of these for ordinary text, which would then quietly match nothing or name a strange folder.
void check_characters(const Yaml& scalar, bool is_quoted) {
  const std::string& text = scalar.text;
  if (!is_utf8(text)) scalar.fail("{} is not UTF-8; save the file as UTF-8", scalar.describe());
  if (is_quoted) return;
  if (text.contains(kNoBreakSpace)) scalar.fail("this has no-break spaces, which YAML does not take for spaces");
  for (const std::string_view quote : {"\u201c", "\u2018", "\u201e"}) {
    if (text.starts_with(quote)) scalar.fail("{} has curly quotes; write straight ones", scalar.describe());
  }
}

/// Builds the tree from the parser's events, since yaml-cpp's own tree lets duplicate keys and cycles through.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(Locate locate, YamlSize& size) : locate_(std::move(locate)), size_(size) {
    root_.where = locate_(YAML::Mark());
  }

  Yaml take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(make(Yaml::Kind::Null, mark), anchor); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Yaml scalar = make(Yaml::Kind::Scalar, mark, tag, text);
    check_characters(scalar, /*is_quoted=*/tag == "!");
    add(std::move(scalar), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) throw YamlError(locate_(mark), "an alias cannot be part of what it refers to");
    check_depth(found->second.depth, mark);
    size_.add(found->second.size, locate_(mark));
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Yaml::Kind::List, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Yaml::Kind::Map, mark, tag, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  /// A list or map that has not ended yet. A map holds its keys and values in turn, as items.
  struct Unfinished {
    Yaml value;
    YAML::anchor_t anchor = YAML::NullAnchor;
  };

  /// The parser gives the tag "?" to what has none, and "!" to quoted text.
  Yaml make(Yaml::Kind kind, const YAML::Mark& mark, std::string_view tag = "?", std::string text = {}) {
    Yaml value{.kind = kind, .where = locate_(mark), .text = std::move(text)};
    if (tag != "?" && tag != "!" && !tag.starts_with("tag:yaml.org,"))
      value.fail("YAML takes {:.80} for a tag, and onnxmill reads none; put quotes around text that starts with !",
                 tag);
    value.size = std::max(YamlSize::kBytesPerValue, value.where.size() / 4) + value.text.size();
    size_.add(value.size, value.where);
    return value;
  }

  void check_depth(size_t added, const YAML::Mark& mark) const {
    if (open_.size() + added <= kMaxYamlNesting) return;
    throw YamlError(locate_(mark), fmt::format("lists and maps are nested more than {} deep", kMaxYamlNesting));
  }

  void open(Yaml::Kind kind, const YAML::Mark& mark, std::string_view tag, YAML::anchor_t anchor) {
    check_depth(1, mark);
    open_.push_back({make(kind, mark, tag), anchor});
  }

  void close() {
    auto [value, anchor] = std::move(open_.back());
    open_.pop_back();
    ++value.depth;
    if (value.is(Yaml::Kind::Map)) value.entries = pair_up(std::exchange(value.items, {}));
    add(std::move(value), anchor);
  }

  void add(Yaml value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      size_.add(value.size, value.where);
      anchored_[anchor] = value;
    }
    if (!open_.empty()) {
      Yaml& parent = open_.back().value;
      parent.size += value.size;
      parent.depth = std::max(parent.depth, value.depth);
      parent.items.push_back(std::move(value));
    } else if (!value.is(Yaml::Kind::Null)) {
      if (!root_.is(Yaml::Kind::Null)) value.fail("a second document starts here; a file holds only one");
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
  YamlSize& size_;
  Yaml root_;
  std::vector<Unfinished> open_;
  std::map<YAML::anchor_t, Yaml> anchored_;
};

/// The parser's own messages do not tell what a person is likely to have done.
std::string likely_cause(std::string_view text, int line_index) {
  std::istringstream lines{std::string(text)};
  std::string line;
  for (int i = 0; i <= line_index; ++i) std::getline(lines, line);
  if (line.substr(0, line.find_first_not_of(" \t")).contains('\t')) return "; indent with spaces, not tabs";
  if (text.contains(kNoBreakSpace)) return "; the file has no-break spaces, which YAML does not take for spaces";
  if (line.contains(": {dir}") || line.contains(": {stem}") || line.contains(": *") || line.contains("- *")) {
    return "; put quotes around text that starts with { or *";
  }
  return line.empty() ? "" : fmt::format("; the line reads: {:.80}", line);
}

Yaml parse(std::string_view text, const Locate& locate, YamlSize& size) {
  std::istringstream stream{std::string(text)};
  TreeBuilder builder(locate, size);
  try {
    YAML::Parser parser(stream);
    // A bound, because the parser takes a stray comma for an endless row of empty documents.
    constexpr int kMaxDocuments = 8;
    for (int count = 0; parser.HandleNextDocument(builder); ++count) {
      if (count == kMaxDocuments) throw YamlError(locate(YAML::Mark()), "not valid YAML: stray punctuation");
    }
  } catch (const YAML::Exception& error) {
    throw YamlError(locate(error.mark),
                    fmt::format("not valid YAML: {}{}", error.msg, likely_cause(text, error.mark.line)));
  }
  return builder.take_root();
}

}  // namespace

Yaml parse_yaml(std::string_view bytes, std::string_view file, YamlSize& size) {
  const Locate locate = [file](const YAML::Mark& mark) {
    return fmt::format("{}:{}:{}", file, std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1);
  };
  size.add(bytes.size(), locate({}));
  const auto text = decode_text(bytes);
  if (!text) throw YamlError(locate({}), "not YAML: " + text.error());
  return parse(with_line_feeds(*text), locate, size);
}

Yaml parse_inline_yaml(std::string_view text, std::string_view where) {
  YamlSize size;
  return parse(text, [where](const YAML::Mark&) { return std::string(where); }, size);
}

}  // namespace onnxmill
