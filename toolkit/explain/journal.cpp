#include "explain/journal.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/node_selection.h"
#include "explain/numbering.h"
#include "io/names.h"

namespace onnxmill::explain {
namespace {

bool is_refusal(const Event& event) { return event.action == Action::Declined || event.action == Action::Tried; }

}  // namespace

NodeLabel current_label(const Node& node) {
  NodeLabel label = label_of(node);
  label.name = adapted_name(node);
  return label;
}

Bookmark start_trail(const Model& model, std::span<const std::string> words) {
  const NodeSelection selection(model, {.names = words, .operators = words, .has_wildcards = true});
  const std::set<std::string_view> sought(words.begin(), words.end());
  std::set<std::string_view> found_as_outputs;
  Bookmark start;
  for (const auto [position, node] : in_order(model) | std::views::enumerate) {
    bool is_asked = selection.contains(*node);
    for (const Value* output : node->outputs()) {
      if (!output || !sought.contains(output->name)) continue;
      found_as_outputs.insert(output->name);
      is_asked = true;
    }
    if (!is_asked) continue;
    start.positions.emplace_back(position, start.trail.asked++);
    start.trail.nodes.push_back({.label = label_of(*node)});
  }
  for (const std::string& word : selection.idle_names()) {
    if (std::ranges::contains(selection.idle_operators(), word) && !found_as_outputs.contains(word))
      start.trail.unmatched.push_back(word);
  }
  return start;
}

Journal::Journal(const Model& model, Bookmark bookmark, std::string stage)
    : model_(model), trail_(std::move(bookmark.trail)), stage_(std::move(stage)) {
  const std::vector<const Node*> nodes = in_order(model);
  for (const auto& [position, index] : bookmark.positions) {
    followed_.emplace(nodes[position]->id(), Entry{nodes[position], index});
    trail_.nodes[index].in_output.reset();
  }
}

std::vector<const Node*> Journal::followed() const {
  return {std::from_range, followed_ | std::views::values | std::views::transform(&Entry::node)};
}

size_t Journal::follow(const Node& node) {
  const auto [entry, is_new] = followed_.emplace(node.id(), Entry{&node, trail_.nodes.size()});
  if (is_new) trail_.nodes.push_back({.label = current_label(node)});
  return entry->second.index;
}

void Journal::add(const Node& node, Event event) {
  const size_t index = followed_.at(node.id()).index;
  std::vector<Event>& events = trail_.nodes[index].events;
  event.stage = stage_;
  const auto is_repeated = [&](const Event& old) {
    return old.action == event.action && old.pattern == event.pattern && old.detail == event.detail &&
           old.stage == stage_;
  };
  if (is_refusal(event) || event.action == Action::Protected) {
    if (std::ranges::any_of(events, is_repeated)) return;
  } else if (event.action == Action::Copied && !events.empty() && events.back().pass.empty() &&
             is_repeated(events.back())) {
    events.back().heirs.append_range(event.heirs);
    return;
  }
  events.push_back(std::move(event));
  uncredited_.push_back(index);
}

void Journal::retract(const Node& node, std::string_view pattern, const std::vector<NodeLabel>* root) {
  std::erase_if(trail_.nodes[followed_.at(node.id()).index].events, [&](const Event& event) {
    return is_refusal(event) && event.stage == stage_ && event.pattern == pattern && (!root || event.others == *root);
  });
}

void Journal::end_pass(std::string_view pass) {
  for (const size_t index : std::exchange(uncredited_, {})) {
    for (Event& event : trail_.nodes[index].events) {
      if (event.pass.empty() && event.action != Action::Protected) event.pass = pass;
    }
  }
}

Bookmark Journal::finish() && {
  Bookmark end;
  const Names names = followed_.empty() ? Names() : Names(model_);
  for (const auto [position, node] : in_order(model_) | std::views::enumerate) {
    const auto entry = followed_.find(node->id());
    if (entry == followed_.end()) continue;
    NodeLabel& label = trail_.nodes[entry->second.index].in_output.emplace(label_of(*node));
    label.name = names.of(*node);
    if (const Value* output = first_output(*node)) label.output = names.of(*output);
    end.positions.emplace_back(position, entry->second.index);
  }
  end.trail = std::move(trail_);
  return end;
}

}  // namespace onnxmill::explain
