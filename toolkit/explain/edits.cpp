#include "explain/edits.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "analysis/constants.h"
#include "ir/walk.h"

namespace onnxmill::explain {
namespace {

/// More would be a list that nobody reads, and would make a rewrite of many nodes cost their number squared.
constexpr size_t kMostCompanions = 16;

std::string value_text(const Value* value) {
  if (!value) return "omitted";
  if (const auto tensor = value->is_erased() ? std::nullopt : constant_of(value)) {
    return value->name.empty() ? "the constant " + brief(*tensor)
                               : fmt::format(R"(the constant "{}", {})", value->name, brief(*tensor));
  }
  if (value->producer()) return "the result of " + to_string(current_label(*value->producer()));
  return fmt::format(R"({}"{}")", value->is_graph_input() ? "the input " : "", value->name);
}

}  // namespace

void Edits::created(const Node& node, const Node* origin) {
  if (std::exchange(origin_, origin) != origin || batches_.empty()) batches_.emplace_back();
  batches_.back().push_back(&node);
  batch_of_[&node] = batches_.size() - 1;
}

void Edits::copied(const Node& node, const Node& copy) {
  // The node may be one of another model, whose ids mean nothing here.
  if (&node.graph().model() == &copy.graph().model() && journal_.follows(node)) copies_.emplace_back(&node, &copy);
}

void Edits::editing(const Node& node) {
  if (batch_of_.contains(&node)) return;
  const auto [form, is_new] = old_forms_.try_emplace(&node);
  if (!is_new) return;
  edited_.push_back(&node);
  if (journal_.follows(node)) form->second = form_of(node);
}

void Edits::replacing(const Value& from, const Value& to) {
  replacements_[&from] = &to;
  old_names_[&from] = from.name;
  if (!is_constant(&from) || is_constant(&to)) return;
  for (const Use& use : from.uses()) {
    if (journal_.follows(*use.node)) new_weights_.emplace_back(use.node, &from);
  }
}

void Edits::erasing(const Node& node) {
  erased_.push_back(&node);
  for (const Graph* graph : node.subgraphs()) {
    if (graph->owner() == &node) for_each_node(*graph, [&](const Node& inner) { erased_.push_back(&inner); });
  }
}

void Edits::tell(const Attempt* attempt) {
  attempt_ = attempt;
  if (attempt) {
    matched_.insert(attempt->root);
    for (const Attempt::Look& look : attempt->looks) matched_.insert(look.node);
  }
  boost::unordered_flat_set<const Node*> copied;
  for (const auto& [node, copy] : copies_) {
    if (copy->is_erased()) continue;
    add(*node, {.action = Action::Copied, .heirs = {journal_.follow(*copy)}});
    copied.insert(node);
  }
  for (const auto& [node, weight] : new_weights_) {
    if (node->is_erased()) continue;
    add(*node, {Action::Changed, fmt::format(R"(its weight "{}" is now {})", old_names_.at(weight),
                                             value_text(replacements_.at(weight)))});
  }
  for (const Node* node : edited_) {
    const Form& before = old_forms_.at(node);
    if (node->is_erased() || before.op.empty()) continue;
    if (std::string change = change_between(before, form_of(*node)); !change.empty())
      add(*node, {Action::Changed, std::move(change)});
  }
  for (const Node* node : erased_) {
    if (!journal_.follows(*node)) continue;
    if (!copied.contains(node)) add(*node, fate_of(*node));
    journal_.drop(*node);
  }
}

void Edits::add(const Node& node, Event event) {
  if (attempt_) {
    event.pattern = attempt_->name;
    journal_.retract(node, attempt_->name, nullptr);
  }
  journal_.add(node, std::move(event));
}

Edits::Form Edits::form_of(const Node& node) {
  Form form{.op = qualified_type(node), .inputs = {node.inputs().begin(), node.inputs().end()}};
  for (const Attribute& attribute : node.attributes()) form.attributes[attribute.name] = brief(attribute);
  return form;
}

std::string Edits::change_between(const Form& before, const Form& after) {
  std::vector<std::string> changes;
  if (before.op != after.op) changes.push_back("its operator is now " + after.op);
  for (size_t slot = 0; slot < std::max(before.inputs.size(), after.inputs.size()); ++slot) {
    const auto input = [&](const Form& form) { return slot < form.inputs.size() ? form.inputs[slot] : nullptr; };
    if (input(before) != input(after))
      changes.push_back(fmt::format("input {} is now {}", slot, value_text(input(after))));
  }
  for (const auto& [name, text] : after.attributes) {
    if (const auto old = before.attributes.find(name); old == before.attributes.end() || old->second != text)
      changes.push_back(fmt::format("{} is now {}", name, text));
  }
  for (const std::string& name : before.attributes | std::views::keys) {
    if (!after.attributes.contains(name)) changes.push_back(fmt::format("{} is gone", name));
  }
  return fmt::to_string(fmt::join(changes, "; "));
}

// A value that is replaced gives its name away.
NodeLabel Edits::old_label(const Node& node) const {
  NodeLabel label = current_label(node);
  if (const auto name = old_names_.find(first_output(node)); name != old_names_.end()) label.output = name->second;
  return label;
}

// What stands for the first of its outputs that has been replaced; null if none has.
const Value* Edits::replacement_of(const Node& node) const {
  for (const Value* value : node.outputs()) {
    if (!replacements_.contains(value)) continue;
    while (value->is_erased() && replacements_.contains(value)) value = replacements_.at(value);
    return value;
  }
  return nullptr;
}

Edits::Nodes Edits::heirs_of(const Node& node, const Value* replacement) const {
  const Node* producer = replacement ? replacement->producer() : nullptr;
  const auto batch = batch_of_.find(producer);
  Nodes heirs;
  if (!attempt_) {
    if (batch != batch_of_.end()) heirs = batches_[batch->second];
  } else if (replacement ? batch != batch_of_.end() || old_forms_.contains(producer) : matched_.contains(&node)) {
    heirs.append_range(batches_ | std::views::join);
    heirs.append_range(edited_);
  }
  std::erase_if(heirs, [](const Node* heir) { return heir->is_erased() || heir->is(Op::Constant); });
  return heirs;
}

Event Edits::fate_of(const Node& node) {
  const Value* replacement = replacement_of(node);
  if (const Nodes heirs = heirs_of(node, replacement); !heirs.empty()) {
    Event event{Action::Replaced};
    for (const Node* heir : heirs) event.heirs.push_back(journal_.follow(*heir));
    for (const Node* other : attempt_ ? std::span(erased_) : std::span<const Node*>()) {
      if (event.others.size() == kMostCompanions) break;
      if (other != &node && matched_.contains(other)) event.others.push_back(old_label(*other));
    }
    return event;
  }
  if (!replacement) {
    return {Action::Removed,
            attempt_ ? fmt::format("nothing needs it now that {} is rewritten", to_string(old_label(*attempt_->root)))
                     : "nothing needs it"};
  }
  if (!replacement->is_erased() && is_constant(replacement)) return {Action::Folded, value_text(replacement)};
  const Node* twin = replacement->producer();
  if (twin && !twin->is_erased() && twin->op_type() == node.op_type())
    return {.action = Action::Merged, .heirs = {journal_.follow(*twin)}};
  return {Action::Removed, value_text(replacement) + " holds the same"};
}

}  // namespace onnxmill::explain
