#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ir/graph.h"

namespace onnxmill {

/// The order and the operators of a model's nodes, in 16 bytes for each. Most walks look for a few operators, and with
/// this they need not draw all the other nodes through the processor's cache.
class Outline {
 public:
  /// For a node that is new, or of which anything in its entry has changed.
  void update(Node& node) {
    if (node.id() == entries_.size()) entries_.emplace_back();
    Entry& entry = entries_[node.id()];
    --counts_[std::to_underlying(entry.op)];
    entry = {&node, id_of(node.next()), node.is_erased() ? Op::End : node.op(), node.has_subgraphs()};
    ++counts_[std::to_underlying(entry.op)];
  }

  /// Whether any node, in any graph, applies the operator.
  bool contains(Op op) const { return counts_[std::to_underlying(op)] > 0; }

  /// Calls `visit(node)` for the nodes for which `wants(op, id)` holds when their turn comes, and for those that have
  /// subgraphs. They come in order, each ahead of those in its subgraphs. `visit` may edit the graph.
  void walk(const Graph& graph, const auto& wants, const auto& visit) const {
    const uint32_t first = find(id_of(graph.first_node()), wants);
    Lookahead ahead{.id = graph.node_count() > kNodesThatFitTheCache ? first : kNoNode};
    for (uint32_t id = first; id != kNoNode; id = find(entries_[id].next, wants)) {
      while (ahead.id != kNoNode && ahead.lead < 2 * ahead.nodes.size()) {
        ahead.prefetch(*entries_[ahead.id].node);
        ahead.id = find(entries_[ahead.id].next, wants);
      }
      --ahead.lead;
      Node& node = *entries_[id].node;
      visit(node);
      if (!entries_[id].has_subgraphs) continue;
      for (const Graph* subgraph : node.subgraphs()) walk(*subgraph, wants, visit);
    }
  }

 private:
  static constexpr uint32_t kNoNode = UINT32_MAX;
  static constexpr size_t kNodesThatFitTheCache = 4096;

  struct Entry {
    Node* node = nullptr;
    uint32_t next = kNoNode;
    Op op = Op::End;  ///< `Op::End` once the node is erased.
    bool has_subgraphs = false;
  };

  /// Runs ahead of a walk, and has the processor fetch first each node and then the values that it reads and gives.
  struct Lookahead {
    uint32_t id;
    size_t lead = 0;
    size_t count = 0;
    std::array<const Node*, 8> nodes{};

    void prefetch(const Node& node);
  };

  static uint32_t id_of(const Node* node) { return node ? node->id() : kNoNode; }

  /// The first node from `id` on that a walk stops at.
  uint32_t find(uint32_t id, const auto& wants) const {
    for (; id != kNoNode; id = entries_[id].next) {
      const Entry& entry = entries_[id];
      if ((wants(entry.op, id) || entry.has_subgraphs) && entry.op != Op::End) break;
    }
    return id;
  }

  std::vector<Entry> entries_;                   ///< By node.
  std::array<uint32_t, kOpCount + 1> counts_{};  ///< By operator; that of `Op::End` means nothing.
};

}  // namespace onnxmill
