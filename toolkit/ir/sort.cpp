#include "ir/sort.h"

#include <algorithm>
#include <unordered_map>

#include "ir/walk.h"
#include "support/error.h"

namespace onnxmill {
namespace {

/// The nodes of its own graph that `node` waits for, last first.
std::vector<Node*> prerequisites(const Node& node) {
  std::vector<Value*> values(node.inputs().begin(), node.inputs().end());
  values.append_range(captured_values(node));
  std::vector<Node*> nodes;
  for (const Value* value : values) {
    if (value && value->producer() && &value->graph() == &node.graph()) nodes.push_back(value->producer());
  }
  std::ranges::reverse(nodes);
  return nodes;
}

}  // namespace

void sort_topologically(Graph& graph) {
  struct Visit {
    Node* node;
    std::vector<Node*> waiting_for;
  };
  std::unordered_map<const Node*, bool> finished;
  std::vector<Node*> sorted;
  std::vector<Visit> path;
  const auto enter = [&](Node& node) {
    const auto [entry, is_new] = finished.emplace(&node, false);
    if (is_new) {
      path.push_back({&node, prerequisites(node)});
    } else if (!entry->second) {
      throw ModelError("the graph has a cycle through the {}", describe(node));
    }
  };

  for (Node& root : graph) {
    enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.waiting_for.empty()) {
        finished[visit.node] = true;
        sorted.push_back(visit.node);
        path.pop_back();
      } else {
        Node* next = visit.waiting_for.back();
        visit.waiting_for.pop_back();
        enter(*next);
      }
    }
  }
  for (Node* node : sorted) graph.move(*node, nullptr);
}

}  // namespace onnxmill
