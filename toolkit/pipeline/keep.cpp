#include "pipeline/keep.h"

#include <fmt/format.h>

#include <functional>
#include <set>

#include "analysis/node_selection.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxmill {
namespace {

using NameSet = std::set<std::string>;

void for_each_value(const Model& model, const std::function<void(Value&)>& visit) {
  for (const Graph* graph : all_graphs(model)) {
    for (Value* value : values_of(*graph)) visit(*value);
  }
}

void warn_of_idle(const NodeSelection& nodes, const NameSet& absent_values, std::vector<std::string>& warnings) {
  for (const std::string& name : nodes.idle_names()) {
    warnings.push_back(fmt::format("keep: the model has no node named \"{}\"", name));
  }
  for (const std::string& name : absent_values) {
    warnings.push_back(fmt::format("keep: the model has no value named \"{}\"", name));
  }
  for (const std::string& type : nodes.idle_operators()) {
    // Most models of a zoo lack any given operator, so only what may be a slip is worth a word.
    if (op_named(type) != Op::Unknown) continue;
    std::vector<std::string_view> standard;
    for (size_t op = 1; op < kOpCount; ++op) standard.push_back(name_of(static_cast<Op>(op)));
    warnings.push_back(fmt::format("keep: the model has no operator \"{}\"{}", type, suggestion(type, standard)));
  }
}

}  // namespace

KeepMarks mark_kept(Model& model, const Keep& keep, std::vector<std::string>& warnings) {
  if (keep.empty()) return {};
  KeepMarks marks{.marked = keep};
  const NodeSelection nodes(model, {keep.nodes, keep.ops});
  const NameSet values(std::from_range, keep.values);
  NameSet absent_values = values;
  for_each_node(model, [&](Node& node) {
    if (nodes.contains(node) && std::exchange(node.kept, true)) marks.kept_before.nodes.push_back(node.name);
  });
  for_each_value(model, [&](Value& value) {
    if (value.name.empty() || !values.contains(value.name)) return;
    absent_values.erase(value.name);
    if (std::exchange(value.kept, true)) marks.kept_before.values.push_back(value.name);
  });
  warn_of_idle(nodes, absent_values, warnings);
  return marks;
}

void unmark_kept(Model& model, const KeepMarks& marks) {
  if (marks.marked.empty()) return;
  const NodeSelection nodes(model, {marks.marked.nodes, marks.marked.ops});
  const NameSet staying_nodes(std::from_range, marks.kept_before.nodes);
  NameSet values(std::from_range, marks.marked.values);
  for (const std::string& name : marks.kept_before.values) values.erase(name);
  for_each_node(model, [&](Node& node) { node.kept &= !nodes.contains(node) || staying_nodes.contains(node.name); });
  for_each_value(model, [&](Value& value) { value.kept &= !values.contains(value.name); });
}

}  // namespace onnxmill
