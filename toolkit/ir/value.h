#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ir/tensor.h"
#include "ir/type.h"

namespace onnxmill {

class Graph;
class Node;

/// Input `slot` of `node` reads a value. The node may lie in a subgraph of the value's graph.
struct Use {
  Node* node;
  uint32_t slot;
};

/// A graph input, an initializer, or the output of a node. Its model owns it, and keeps it addressable once erased.
class Value {
 public:
  Value(uint32_t id, Graph& graph) : id_(id), graph_(&graph) {}
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;

  /// Unique in the model, dense, and rising with time; side tables are indexed by it.
  uint32_t id() const { return id_; }
  Graph& graph() const { return *graph_; }
  bool is_erased() const { return erased_; }

  /// Null for inputs and initializers.
  Node* producer() const { return producer_; }
  /// Which of its producer's outputs it is.
  size_t output_index() const { return output_index_; }

  bool is_graph_input() const { return input_position_ != kNowhere; }
  bool is_graph_output() const { return output_position_ != kNowhere; }
  /// For a graph input: where it stands among them.
  size_t input_position() const { return input_position_; }
  /// For a graph output: where it stands among them. If it is listed several times, this is any of the places.
  size_t output_position() const { return output_position_; }

  /// Null if there is none. For a graph input it is a default that the caller may override.
  const Tensor* initializer() const { return initializer_ ? &*initializer_ : nullptr; }
  const SparseTensor* sparse_initializer() const { return sparse_initializer_.get(); }

  /// In no particular order, though the same on every run.
  std::span<const Use> uses() const { return uses_; }
  /// Whether anything depends on it: a node, its graph's outputs, or `kept`.
  bool is_used() const { return !uses_.empty() || is_graph_output() || kept; }
  /// The node that reads it, if one input of one node is all that depends on it.
  Node* only_user() const { return uses_.size() == 1 && !is_graph_output() && !kept ? uses_.front().node : nullptr; }

  /// Names matter only in files. This one may be empty or clash with another; the writer sorts that out.
  std::string name;
  /// Its `value_info` entry, or null: a hint to check, never a fact.
  std::shared_ptr<const Declaration> hint;
  /// Something outside the graph refers to it, so it stays, with its name and meaning.
  bool kept = false;

 private:
  friend class Graph;
  friend class Node;

  static constexpr uint32_t kNowhere = UINT32_MAX;

  bool erased_ = false;
  uint32_t id_;
  uint32_t output_index_ = 0;
  uint32_t input_position_ = kNowhere;
  uint32_t output_position_ = kNowhere;
  Graph* graph_;
  Node* producer_ = nullptr;
  absl::InlinedVector<Use, 1> uses_;
  std::optional<Tensor> initializer_;
  std::shared_ptr<const SparseTensor> sparse_initializer_;
};

}  // namespace onnxmill
