#include "pipeline/keep.h"

#include <fmt/format.h>

#include <functional>
#include <map>

#include "ir/walk.h"
#include "support/text.h"

namespace onnxmill {
namespace {

/// A set of names that remembers which of them were met.
class Names {
 public:
  explicit Names(const std::vector<std::string>& names) {
    for (const std::string& name : names) met_.emplace(name, false);
  }

  bool match(std::string_view name) {
    const auto found = met_.find(name);
    if (found != met_.end()) found->second = true;
    return found != met_.end();
  }

  std::vector<std::string_view> unmet() const {
    std::vector<std::string_view> names;
    for (const auto& [name, met] : met_) {
      if (!met) names.push_back(name);
    }
    return names;
  }

 private:
  std::map<std::string_view, bool> met_;
};

/// Finds what a `keep` names.
struct Selection {
  explicit Selection(const Keep& keep) : nodes(keep.nodes), values(keep.values), ops(keep.ops) {}

  bool match(const Node& node) {
    const bool by_name = !node.name.empty() && nodes.match(node.name);
    const bool by_type = ops.match(node.op_type());
    const bool by_domain = !node.domain().empty() && ops.match(fmt::format("{}::{}", node.domain(), node.op_type()));
    return by_name || by_type || by_domain;
  }

  bool match(const Value& value) { return !value.name.empty() && values.match(value.name); }

  Names nodes;
  Names values;
  Names ops;
};

void for_each_value(const Model& model, const std::function<void(Value&)>& visit) {
  for (const Graph* graph : all_graphs(model)) {
    for (const Port& input : graph->inputs()) visit(*input.value);
    for (Value* initializer : graph->initializers()) {
      if (!initializer->is_graph_input()) visit(*initializer);
    }
    for (const Node& node : *graph) {
      for (Value* output : node.outputs()) {
        if (output) visit(*output);
      }
    }
  }
}

void warn_of_unmet(const Selection& selection, std::vector<std::string>& warnings) {
  for (const std::string_view name : selection.nodes.unmet()) {
    warnings.push_back(fmt::format("keep: the model has no node named \"{}\"", name));
  }
  for (const std::string_view name : selection.values.unmet()) {
    warnings.push_back(fmt::format("keep: the model has no value named \"{}\"", name));
  }
  for (const std::string_view type : selection.ops.unmet()) {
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
  Selection selection(keep);
  for_each_node(model, [&](Node& node) {
    if (selection.match(node) && std::exchange(node.kept, true)) marks.by_file.nodes.push_back(node.name);
  });
  for_each_value(model, [&](Value& value) {
    if (selection.match(value) && std::exchange(value.kept, true)) marks.by_file.values.push_back(value.name);
  });
  warn_of_unmet(selection, warnings);
  return marks;
}

void unmark_kept(Model& model, const KeepMarks& marks) {
  if (marks.marked.empty()) return;
  Selection marked(marks.marked);
  Selection by_file(marks.by_file);
  for_each_node(model, [&](Node& node) {
    if (marked.match(node) && !by_file.nodes.match(node.name)) node.kept = false;
  });
  for_each_value(model, [&](Value& value) {
    if (marked.match(value) && !by_file.values.match(value.name)) value.kept = false;
  });
}

}  // namespace onnxmill
