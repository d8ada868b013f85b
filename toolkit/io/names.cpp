#include "io/names.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <string_view>
#include <tuple>
#include <vector>

#include "ir/walk.h"
#include "support/hash.h"
#include "support/text.h"

namespace onnxmill {
namespace {

/// Who holds which name, and who has yet to get one.
template <class T>
class Registry {
 public:
  explicit Registry(size_t expected) : holders_(expected) {}

  /// The holder of `name`, to look at or to set; null at first.
  const T*& holder(std::string_view name) { return holders_[name]; }
  void needs_name(const T& item) { nameless_.push_back(&item); }

  /// Only once every name is known, so that no new one takes the place of an old one.
  void give_names(std::unordered_map<const T*, std::string>& names, const auto& stem_of) {
    std::unordered_map<std::string, int> suffixes;
    for (const T* item : nameless_) {
      const std::string stem = stem_of(*item);
      std::string& name = names[item] = stem;
      int& suffix = suffixes[stem];
      while (holders_.contains(name)) name = fmt::format("{}_{}", stem, ++suffix);
      holders_.emplace(name, item);
    }
  }

 private:
  boost::unordered_flat_map<std::string_view, const T*, TextHash> holders_;
  std::vector<const T*> nameless_;
};

bool has_better_claim(const Value& a, const Value& b) {
  const auto claim = [](const Value& value) {
    return std::tuple(!value.is_graph_input(), !value.is_graph_output(), !value.kept, value.id());
  };
  return claim(a) < claim(b);
}

std::string stem_for(const Value& value, const Names& names) {
  if (!value.name.empty()) return value.name;
  const Node* producer = value.producer();
  if (!producer) return value.is_graph_input() ? "input" : "const";
  return fmt::format("{}_output", producer->name.empty() ? producer->op_type() : names.of(*producer));
}

bool needs_adapting(const Node& node) {
  return node.name_lender != Op::End && !node.name.empty() && (!node.is(node.name_lender) || node.is(Op::Unknown));
}

/// Where `word` last stands between marks or digits in the last part of a path, in any letter case; else npos.
size_t find_word(std::string_view name, std::string_view word) {
  const size_t start = name.rfind('/') + 1;
  const std::string part = lower_case(name.substr(start));
  const size_t at = word.empty() ? std::string::npos : part.rfind(lower_case(word));
  if (at == std::string::npos) return at;
  const bool is_whole = (at == 0 || !absl::ascii_isalpha(part[at - 1])) && !absl::ascii_isalpha(part[at + word.size()]);
  return is_whole ? start + at : std::string::npos;
}

}  // namespace

std::string adapted_name(const Node& node) {
  if (!needs_adapting(node) || find_word(node.name, node.op_type()) != std::string::npos) return node.name;
  const std::string_view old_type = node.name_lender == Op::Unknown ? "" : name_of(node.name_lender);
  const size_t at = find_word(node.name, old_type);
  if (at == std::string::npos) return fmt::format("{}/{}", node.name, node.op_type());
  return std::string(node.name).replace(at, old_type.size(), node.op_type());
}

Names::Names(const Model& model) {
  if (model.is_as_read()) return;
  for (const Graph* graph : all_graphs(model)) name_nodes(*graph);
  name_values(model.graph());
  for (const Function* function : model.functions()) name_values(*function->body);
}

void Names::name_values(const Graph& root) {
  Registry<Value> registry(2 * root.node_count());
  const auto claim = [&](const Value& value) {
    if (value.name.empty()) return registry.needs_name(value);
    const Value*& holder = registry.holder(value.name);
    if (!holder || !holder->graph().encloses(value.graph())) {
      holder = &value;  // Sibling branches may use the same names.
    } else if (&holder->graph() == &value.graph() && has_better_claim(value, *holder)) {
      registry.needs_name(*std::exchange(holder, &value));
    } else {
      registry.needs_name(value);
    }
  };
  // Depth first, so that a sibling does not take over a name while a graph that is nested in its holder's is to come.
  std::vector<const Graph*> pending = {&root};
  while (!pending.empty()) {
    const Graph& graph = *pending.back();
    pending.pop_back();
    for (const Port& port : graph.inputs()) claim(*port.value);
    for (const Value* value : graph.initializers()) {
      if (!value->is_graph_input()) claim(*value);
    }
    for (const Node& node : graph) {
      for (const Value* output : node.outputs()) {
        if (output) claim(*output);
      }
      if (node.has_subgraphs()) pending.append_range(node.subgraphs());
    }
    for (const auto& [name, declaration] : graph.stray_hints) registry.holder(name);
  }
  registry.give_names(values_, [this](const Value& value) { return stem_for(value, *this); });
}

// Nodes need no names, but ONNX Runtime refuses a graph in which two have the same.
void Names::name_nodes(const Graph& graph) {
  Registry<Node> registry(graph.node_count());
  for (const Node& node : graph) {
    if (node.name.empty()) continue;
    if (needs_adapting(node)) {
      registry.needs_name(node);
      continue;
    }
    const Node*& holder = registry.holder(node.name);
    const Node* loser = holder && holder->id() < node.id() ? &node : std::exchange(holder, &node);
    if (loser) registry.needs_name(*loser);
  }
  registry.give_names(nodes_, adapted_name);
}

const std::string& Names::of(const Value& value) const {
  const auto found = values_.find(&value);
  return found == values_.end() ? value.name : found->second;
}

const std::string& Names::of(const Node& node) const {
  const auto found = nodes_.find(&node);
  return found == nodes_.end() ? node.name : found->second;
}

}  // namespace onnxmill
