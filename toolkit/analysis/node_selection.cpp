#include "analysis/node_selection.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <map>

#include "ir/walk.h"

namespace onnxmill {
namespace {

/// Words to look for, which remember whether they were found.
class SoughtWords {
 public:
  SoughtWords(std::span<const std::string> words, bool has_wildcards) {
    for (const std::string& word : words) {
      const auto entry = found_.emplace(word, false).first;
      if (has_wildcards && word.find_first_of("*?[") != std::string::npos) patterns_.push_back(&*entry);
    }
  }

  bool match(std::string_view text) {
    const auto exact = found_.find(text);
    bool matches = exact != found_.end() && !text.empty();
    if (matches) exact->second = true;
    for (auto* pattern : patterns_) {
      if (fnmatch(pattern->first.c_str(), std::string(text).c_str(), FNM_NOESCAPE) == 0)
        matches = pattern->second = true;
    }
    return matches;
  }

  std::vector<std::string> not_found() const {
    std::vector<std::string> words;
    for (const auto& [word, found] : found_) {
      if (!found) words.push_back(word);
    }
    return words;
  }

 private:
  std::map<std::string, bool, std::less<>> found_;
  std::vector<std::pair<const std::string, bool>*> patterns_;
};

/// For each set of the ancestry: whether some node of the model descends from it.
std::vector<bool> living_sets(const Model& model) {
  const auto entries = model.ancestry.entries();
  std::vector<bool> living(entries.size());
  for_each_node(model, [&](const Node& node) { living[node.ancestors] = true; });
  for (size_t set = entries.size() - 1; set > 0; --set) {
    if (living[set]) living[entries[set].first] = living[entries[set].second] = true;
  }
  return living;
}

}  // namespace

NodeSelection::NodeSelection(const Model& model, const Request& request) {
  if (request.names.empty() && request.operators.empty()) return;
  SoughtWords names(request.names, request.has_wildcards);
  SoughtWords operators(request.operators, false);

  const auto entries = model.ancestry.entries();
  const std::vector<bool> living = living_sets(model);
  std::vector<bool> chosen(entries.size());
  for (size_t set = 1; set < entries.size(); ++set) {
    if (!living[set]) continue;
    const Ancestry::Entry& entry = entries[set];
    const bool by_name = entry.op != Op::End && names.match(entry.name);
    const bool by_type =
        entry.op != Op::End && has(entry.op, Trait::SumsProducts) && operators.match(name_of(entry.op));
    chosen[set] = by_name || by_type || chosen[entry.first] || chosen[entry.second];
  }

  selected_.resize(model.node_id_limit());
  for_each_node(model, [&](const Node& node) {
    const bool by_name = names.match(node.name);
    const bool by_type = operators.match(node.op_type());
    const bool by_domain =
        !node.domain().empty() && operators.match(fmt::format("{}::{}", node.domain(), node.op_type()));
    selected_[node.id()] = by_name || by_type || by_domain || chosen[node.ancestors];
  });
  idle_names_ = names.not_found();
  idle_operators_ = operators.not_found();
}

}  // namespace onnxmill
