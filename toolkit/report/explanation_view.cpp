#include "report/explanation_view.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "report/node_labels.h"
#include "support/hash.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {
namespace {

using explain::Action;
using explain::Event;
using explain::FollowedNode;
using explain::Trail;

constexpr size_t kMostStories = 10;
constexpr size_t kMostNodesPerStory = 12;
constexpr size_t kMostNodesPerVerboseStory = 200;
constexpr size_t kMostNamesListed = 4;

/// "a", "a and b", "a, b and c", "a, b and 5 more".
std::string listed(std::vector<std::string> items, size_t most = SIZE_MAX) {
  if (items.size() > most && items.size() - most > 1) {
    items[most] = fmt::format("{} more", format_count(items.size() - most));
    items.resize(most + 1);
  }
  if (items.size() < 2) return items.empty() ? "" : items.front();
  return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

std::string with_graph(const NodeLabel& label) {
  return label.graph.empty() ? to_string(label) : fmt::format("{} in {}", to_string(label), label.graph);
}

std::string author_of(const Event& event) {
  return event.pattern.empty() || event.pattern == event.pass ? event.pass
                                                              : fmt::format("{} ({})", event.pass, event.pattern);
}

bool are_namesakes(const NodeLabel& a, const NodeLabel& b) {
  return a.op == b.op && a.name == b.name && (!a.name.empty() || a.output == b.output);
}

/// One node of the input, and what came of it.
class Story {
 public:
  Story(const Trail& trail, size_t first, bool is_verbose, bool names_stages)
      : trail_(trail), cast_{first}, is_verbose_(is_verbose), names_stages_(names_stages) {
    const size_t most = is_verbose ? kMostNodesPerVerboseStory : kMostNodesPerStory;
    for (size_t told = 0; told < cast_.size(); ++told) {
      const FollowedNode& node = trail.nodes[cast_[told]];
      for (const Event& event : node.events) {
        for (const size_t heir : chief_heirs(node, event)) {
          if (std::ranges::contains(cast_, heir)) continue;
          is_cut_ = cast_.size() == most;
          if (is_cut_) return;
          cast_.push_back(heir);
        }
      }
    }
  }

  /// The same for stories that differ only in names.
  uint64_t plot() const {
    Hasher hasher;
    for (const size_t index : cast_) {
      hasher.add(trail_.nodes[index].label.op).add(trail_.nodes[index].in_output.has_value());
      std::set<uint64_t> events;
      for (const Event& event : trail_.nodes[index].events) {
        if (event.action == Action::Tried) continue;
        const bool is_reason = event.action == Action::Declined || event.action == Action::Protected;
        events.insert(Hasher().add(event.action).add(author_of(event)).add(is_reason ? event.detail : "").digest());
      }
      for (const uint64_t event : events) hasher.add(event);
    }
    return hasher.digest();
  }

  std::string text() const {
    std::string text;
    std::vector<std::string> survivors;
    const NodeLabel* subject = &trail_.nodes[cast_.front()].label;
    std::string indent = "  ";
    for (const size_t index : cast_) {
      const FollowedNode& node = trail_.nodes[index];
      const bool is_first = index == cast_.front();
      const std::vector<std::string> lines = lines_of(node, is_first);
      if (!lines.empty() && !are_namesakes(*subject, node.label)) {
        text += printable(fmt::format("  Then {}:", name_of(index))) + '\n';
        subject = &node.label;
        indent = "    ";
      }
      for (const std::string& line : lines) text += indent + printable(line) + '\n';
      if (node.in_output) survivors.push_back(with_graph(*node.in_output));
    }
    if (is_cut_) return text + "  More nodes came of it; --report lists them all.\n";
    const std::string end = survivors.empty() ? "no node" : listed(survivors, most_names());
    return text + printable(fmt::format("  In the output: {}", end)) + '\n';
  }

 private:
  size_t most_names() const { return is_verbose_ ? kMostNodesPerVerboseStory : kMostNamesListed; }

  std::string name_of(size_t index) const {
    const FollowedNode& node = trail_.nodes[index];
    return to_string(node.in_output.value_or(node.label));
  }

  // Where a node was moved or rebuilt, its story goes on in the node of the same name, or else of the same operator.
  std::vector<size_t> chief_heirs(const FollowedNode& node, const Event& event) const {
    std::vector<size_t> namesakes;
    std::vector<size_t> alike;
    for (const size_t heir : event.heirs) {
      if (are_namesakes(trail_.nodes[heir].label, node.label)) namesakes.push_back(heir);
      if (trail_.nodes[heir].label.op == node.label.op) alike.push_back(heir);
    }
    if (alike.empty() || event.action != Action::Replaced) return event.heirs;
    return namesakes.empty() ? alike : namesakes;
  }

  // To the user, a node that comes back under its name has stayed.
  std::string replacement(const FollowedNode& node, const Event& event) const {
    std::vector<NodeLabel> old{node.label};
    old.append_range(event.others);
    std::vector<std::string> all;
    std::vector<std::string> added;
    for (const size_t heir : event.heirs) {
      all.push_back(name_of(heir));
      const auto twin = std::ranges::find_if(old, std::bind_front(are_namesakes, std::cref(trail_.nodes[heir].label)));
      twin == old.end() ? added.push_back(all.back()) : void(old.erase(twin));
    }
    std::vector<std::string> gone;
    gone.reserve(old.size());
    for (const NodeLabel& label : old) gone.push_back(label == node.label ? "it" : to_string(label));
    if (std::ranges::contains(old, node.label))
      return fmt::format("replaced {} with {}", listed(gone, most_names()), listed(all, most_names()));
    return fmt::format("rebuilt it{}{}", gone.empty() ? "" : ", removing " + listed(gone, most_names()),
                       added.empty() ? "" : ", adding " + listed(added, most_names()));
  }

  std::string deed(const FollowedNode& node, const Event& event) const {
    const auto names = event.heirs | std::views::transform([this](size_t heir) { return name_of(heir); });
    const std::string heirs = listed({std::from_range, names}, most_names());
    const std::string root = event.others.empty() ? "" : " at " + to_string(event.others.front());
    switch (event.action) {
      case Action::Replaced: return replacement(node, event);
      case Action::Merged: return fmt::format("merged it with {}, which gives the same", heirs);
      case Action::Folded: return "folded it into " + event.detail;
      case Action::Removed: return "removed it: " + event.detail;
      case Action::Copied: return "copied it as " + heirs;
      case Action::Changed: return "changed it: " + event.detail;
      default: return fmt::format("declined{}: {}", root, event.detail);
    }
  }

  // Why patterns declined is of interest for the node that was asked for, and for those that are left in the end.
  std::vector<std::string> lines_of(const FollowedNode& node, bool is_first) const {
    const bool tells_refusals = is_first || node.in_output || is_verbose_;
    std::vector<std::string> lines;
    std::vector<std::string> tried;
    for (const Event& event : node.events) {
      const std::string stage = names_stages_ ? fmt::format("[{}] ", event.stage) : "";
      if (event.action == Action::Tried) {
        if (!std::ranges::contains(tried, event.pass)) tried.push_back(event.pass);
      } else if (event.action == Action::Protected) {
        lines.push_back(stage + event.detail);
      } else if (event.action != Action::Declined || tells_refusals) {
        lines.push_back(fmt::format("{}{} {}", stage, author_of(event), deed(node, event)));
      }
    }
    if (!node.in_output || (!is_verbose_ && !(is_first && lines.empty()))) return lines;
    if (!tried.empty()) {
      lines.push_back(fmt::format("{} looked at it, and found nothing to rewrite", listed(tried)));
    } else if (lines.empty() && is_first) {
      lines.emplace_back("no pass of the pipeline came close to rewriting it");
    }
    return lines;
  }

  const Trail& trail_;
  std::vector<size_t> cast_;  ///< The nodes that it tells of.
  bool is_verbose_;
  bool names_stages_;
  bool is_cut_ = false;
};

bool spans_stages(const Trail& trail, const std::string& stage) {
  return std::ranges::any_of(trail.nodes, [&](const FollowedNode& node) {
    return std::ranges::any_of(node.events, [&](const Event& event) { return event.stage != stage; });
  });
}

std::string stories_of(const OutputResult& output, bool is_verbose, const Terminal& terminal) {
  const Trail& trail = *output.explanation;
  const bool names_stages = spans_stages(trail, output.stage);
  std::vector<std::vector<size_t>> groups;
  std::map<uint64_t, size_t> group_of_plot;
  for (size_t index = 0; index < trail.asked; ++index) {
    const uint64_t plot = is_verbose ? index : Story(trail, index, false, names_stages).plot();
    const auto [group, is_new] = group_of_plot.emplace(plot, groups.size());
    (is_new ? groups.emplace_back() : groups[group->second]).push_back(index);
  }

  std::string text;
  size_t untold = trail.asked;
  for (const std::vector<size_t>& group : groups | std::views::take(is_verbose ? groups.size() : kMostStories)) {
    const std::string heading = fmt::format("{}: {}", output.output, with_graph(trail.nodes[group.front()].label));
    text += terminal.paint(printable(heading), Colour::Bold) + '\n';
    text += Story(trail, group.front(), is_verbose, names_stages).text();
    std::vector<std::string> alike;
    for (const size_t index : group | std::views::drop(1)) alike.push_back(to_string(trail.nodes[index].label));
    if (!alike.empty()) text += terminal.paint(printable("  Likewise " + listed(alike, 2)), Colour::Dim) + '\n';
    text += '\n';
    untold -= group.size();
  }
  if (untold == 0) return text;
  return text + printable(fmt::format("{}: -v tells of {}", output.output, format_count(untold, "more node"))) + "\n\n";
}

}  // namespace

std::string describe_trails(const RunResult& run, bool is_verbose, const Terminal& terminal) {
  std::string text;
  for (const OutputResult& output : run.outputs) {
    if (output.explanation) text += stories_of(output, is_verbose, terminal);
  }
  return text;
}

std::string warn_of_unmatched(const RunResult& run, const Terminal& terminal) {
  std::map<std::string_view, std::set<std::string>> models_without;
  std::set<std::string_view> operators;
  for (const OutputResult& output : run.outputs) {
    if (!output.explanation) continue;
    for (const std::string& word : output.explanation->unmatched) models_without[word].insert(output.input);
    if (output.before) operators.insert_range(output.before->operators | std::views::keys);
  }
  std::string text;
  for (const auto& [word, models] : models_without) {
    const std::string hint = operators.contains(word) ? "" : suggestion(word, std::vector(std::from_range, operators));
    text += terminal.warning_line(fmt::format(R"(--explain: no node of {} has "{}" as its name, output or operator{})",
                                              listed({std::from_range, models}, 2), word, hint));
  }
  return text;
}

void write_trail(JsonWriter& json, const Trail& trail) {
  json.begin_object().field("unmatched", trail.unmatched).field("asked", trail.asked).key("nodes").begin_list();
  for (const FollowedNode& node : trail.nodes) {
    write_label(json.begin_object().key("node"), node.label);
    json.key("events").begin_list();
    for (const Event& event : node.events) {
      json.begin_object().field("stage", event.stage).field("pass", event.pass).field("pattern", event.pattern);
      json.field("action", name_of(event.action)).field("detail", event.detail).field("heirs", event.heirs);
      json.key("others").list(event.others, [](JsonWriter& out, const NodeLabel& other) { write_label(out, other); });
      json.end();
    }
    json.end().key("in_output");
    node.in_output ? write_label(json, *node.in_output) : void(json.null());
    json.end();
  }
  json.end().end();
}

}  // namespace onnxmill
