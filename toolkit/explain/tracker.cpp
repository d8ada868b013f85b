#include "explain/tracker.h"

#include <fmt/ranges.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

#include "explain/numbering.h"
#include "rewrite/quantization.h"

namespace onnxmill::explain {
namespace {

/// Why `is_protected` holds; empty if it does not.
std::string_view protection_of(const Node& node) {
  if (node.kept) return "it is kept, so no pass may rewrite it or look through it";
  if (std::ranges::any_of(node.outputs(), [](const Value* output) { return output && output->kept; }))
    return "its output is kept, so no pass may rewrite it or look through it";
  if (node.has_references() && node.graph().function())
    return "it takes an attribute from the caller of its function, so it can be rewritten only once that is inlined";
  return {};
}

std::string joined(const std::vector<std::string>& reasons) {
  std::vector<std::string_view> distinct;
  for (const std::string& reason : reasons) {
    if (!std::ranges::contains(distinct, reason)) distinct.emplace_back(reason);
  }
  return fmt::to_string(fmt::join(distinct, "; "));
}

/// For a pattern that gave no reason: what was in its way, if anything.
std::string obstacle_of(const Attempt& attempt) {
  for (const auto& [node, is_shared] : attempt.looks) {
    if (node == attempt.root) continue;
    if (!protection_of(*node).empty()) return fmt::format("the {} is kept", node->op_type());
    if (is_shared) return fmt::format("the {} has other readers, or lies in another graph", node->op_type());
  }
  return {};
}

}  // namespace

Tracker::Tracker(Model& model, Bookmark bookmark, std::string stage)
    : model_(model), journal_(model, std::move(bookmark), std::move(stage)) {
  if (!journal_.followed().empty()) model.observer = this;
}

void Tracker::offered(const Pattern& pattern, const Node& root) {
  end_attempt();
  attempt_ = {.pattern = &pattern, .name = pattern.name, .root = &root};
}

void Tracker::named(std::string_view pattern) {
  if (!attempt_) return;
  if (attempt_->name != attempt_->pattern->name) tell_refusal(*attempt_);
  attempt_->name = pattern;
  attempt_->looks.clear();
  attempt_->reasons.clear();
}

void Tracker::examined(const Node& node, bool is_shared) {
  // Once it has fired, what asks is the driver, about the next root.
  if (attempt_ && attempt_->is_admitted && !attempt_->has_fired) attempt_->looks.push_back({&node, is_shared});
}

void Tracker::declined(const Node* node, const std::string& reason) {
  if (!node || !protection_of(*node).empty()) return;
  if (attempt_) {
    attempt_->reasons.push_back(reason);
  } else if (journal_.follows(*node)) {
    journal_.add(*node, {Action::Declined, reason});
  }
}

void Tracker::returned(bool has_fired) {
  attempt_->has_fired = has_fired;
  if (!has_fired) end_attempt();
}

void Tracker::changed(const Node& node, const std::string& how) {
  if (journal_.follows(node)) journal_.add(node, {Action::Changed, how});
}

void Tracker::end_attempt() {
  if (edits_) edits_->tell(attempt_ && attempt_->has_fired ? &*attempt_ : nullptr);
  edits_.reset();
  if (attempt_ && !attempt_->is_admitted) {
    turned_away_.push_back(*std::move(attempt_));
  } else if (attempt_ && !attempt_->has_fired) {
    tell_refusal(*attempt_);
  }
  attempt_.reset();
}

void Tracker::patterns_done(const Target& target) {
  end_attempt();
  if (!journal_.followed().empty()) {
    for (const Attempt& attempt : rehearse(model_, target, turned_away_)) tell_refusal(attempt);
  }
  turned_away_.clear();
}

void Tracker::tell_refusal(const Attempt& attempt) {
  const auto tell = [&](const Node& node) {
    if (!journal_.follows(node)) return;
    Event event{.detail = attempt.reasons.empty() ? obstacle_of(attempt) : joined(attempt.reasons),
                .pattern = attempt.name};
    event.action = event.detail.empty() ? Action::Tried : Action::Declined;
    if (&node != attempt.root) event.others = {current_label(*attempt.root)};
    journal_.retract(node, attempt.name, &event.others);
    // A pattern that is offered every node says nothing about any of them by failing.
    if (event.action == Action::Declined || !attempt.pattern->roots.empty()) journal_.add(node, std::move(event));
  };
  tell(*attempt.root);
  for (const Attempt::Look& look : attempt.looks) tell(*look.node);
}

void Tracker::end_pass(std::string_view pass) {
  end_attempt();
  // Whole graphs and functions go without a word about each node.
  std::vector<bool> is_there(model_.node_id_limit());
  if (model_.observer) for_each_node(model_, [&](const Node& node) { is_there[node.id()] = true; });
  for (const Node* node : journal_.followed()) {
    if (!is_there[node->id()]) {
      journal_.add(*node, {Action::Removed,
                           node->graph().function() ? "nothing calls its function any more" : "nothing needs it"});
      journal_.drop(*node);
    } else if (const std::string_view protection = protection_of(*node); !protection.empty()) {
      journal_.add(*node, {Action::Protected, std::string(protection)});
    }
  }
  journal_.end_pass(pass);
}

void Tracker::tell_spared(const PassStatistics& pass) {
  if (pass.spared.empty()) return;
  boost::unordered_flat_map<std::string_view, const Spared*> by_name;
  for (const Spared& spared : pass.spared) by_name.insert({{spared.weight, &spared}, {spared.node, &spared}});
  by_name.erase("");
  for (const Node* node : journal_.followed()) {
    auto found = by_name.find(node->name);
    for (const Value* input : node->inputs()) {
      if (input && found == by_name.end()) found = by_name.find(input->name);
    }
    if (found == by_name.end()) continue;
    const Spared& spared = *found->second;
    journal_.add(*node, {Action::Declined, fmt::format("its weight stays {}, since {}", spared.form, spared.reason)});
  }
  journal_.end_pass(pass.name);
}

Bookmark Tracker::finish(const StageResult& result) && {
  for (const PassStatistics& pass : result.passes) tell_spared(pass);
  for (const Node* node : journal_.followed()) {
    if (!in_quantized_group(*node)) continue;
    journal_.add(*node, {Action::Protected,
                         "it is part of a quantized group, which runtimes fuse only in this form, so passes leave it"});
  }
  return std::move(journal_).finish();
}

}  // namespace onnxmill::explain
