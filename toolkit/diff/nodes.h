// Which node of one model is which of the other, where names may be missing, changed or misleading.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "diff/weights.h"
#include "ir/model.h"

namespace onnxmill::diff {

/// Partners apply the same operator. The surest evidence is used first: the same computation on the same operands, then
/// a name, then a neighbour that has a partner.
class NodeMatching {
 public:
  NodeMatching(Both<const Model*> models, const WeightMatching& weights);

  /// Of all graphs, in order, without the Constant nodes that are weights.
  const std::vector<const Node*>& of(size_t side) const { return nodes_[side]; }
  /// Null if it has none.
  const Node* partner(size_t side, const Node& node) const { return node_partners_[side][node.id()]; }
  /// The graphs of A and B that have the same place.
  const std::vector<Both<const Graph*>>& graphs() const { return graphs_; }
  /// Whether it comes from a node that has no partner.
  bool has_lone_producer(size_t side, const Value& value) const;
  /// Whether a reader of `a` and a reader of `b` read the same thing. Takes null.
  bool corresponds(const Value* a, const Value* b) const;

 private:
  /// Nodes of A by a key, with the first one last.
  using Index = boost::unordered_flat_map<uint64_t, std::vector<const Node*>>;

  void pair(const Graph& a, const Graph& b);
  void pair(const Value* a, const Value* b);
  bool pair(const Node* a, const Node& b);
  const Node* next_unpaired(Index& index, uint64_t key) const;

  std::optional<uint64_t> computation(size_t side, const Node& node) const;
  void pair_equal(const Node& b);
  void pair_by_name(const Node& b);
  void pair_by_operand(const Node& b);
  void pair_by_result(const Node& b);

  const WeightMatching& weights_;
  Both<std::vector<const Node*>> nodes_;
  Both<std::vector<const Node*>> node_partners_;
  Both<std::vector<const Value*>> value_partners_;
  std::vector<Both<const Graph*>> graphs_;
  boost::unordered_flat_map<const Graph*, const Graph*> graphs_in_a_;
  Index by_computation_;
  Index by_name_;
};

/// The ports of `b`, each with the one of `a` that it stands for, or null. The model's are matched by name if they can
/// be, and all others by position.
std::vector<std::pair<const Value*, const Value*>> matched_ports(std::span<const Port> a, std::span<const Port> b);

}  // namespace onnxmill::diff
