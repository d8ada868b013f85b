#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/ancestry.h"
#include "ir/annotations.h"
#include "ir/attribute.h"
#include "ir/op.h"
#include "ir/value.h"

namespace onnxmill {

/// An operator or local function as a file names it.
struct OperatorName {
  std::string domain;
  std::string type;
  std::string overload;

  auto operator<=>(const OperatorName&) const = default;
};

/// One application of an operator. Its model owns it, and keeps it addressable once erased.
///
/// The editing members are for readers and for the Rewriter, through which passes keep the analyses current.
class Node {
 public:
  Node(uint32_t id, Graph& graph, Op op) : op_(op), id_(id), graph_(&graph) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  /// Unique in the model, dense, and rising with time; side tables are indexed by it.
  uint32_t id() const { return id_; }
  Graph& graph() const { return *graph_; }
  bool is_erased() const { return erased_; }

  Op op() const { return op_; }
  bool is(Op op) const { return op_ == op; }
  std::string_view op_type() const { return spelling_ ? spelling_->type : name_of(op_); }
  std::string_view domain() const { return spelling_ ? spelling_->domain : domain_of(op_); }
  OperatorName operator_name() const;
  /// The version of the default domain that gives this node its meaning.
  int opset() const;

  /// An omitted optional input or output is null.
  std::span<Value* const> inputs() const { return inputs_; }
  std::span<Value* const> outputs() const { return outputs_; }
  /// Null past the end, too.
  Value* input(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  Value* output(size_t index = 0) const { return index < outputs_.size() ? outputs_[index] : nullptr; }
  /// Whether anything depends on any output.
  bool is_used() const {
    return std::ranges::any_of(outputs_, [](const Value* value) { return value && value->is_used(); });
  }

  std::span<const Attribute> attributes() const { return attributes_; }
  /// Null if absent. For the schema's defaults see schema/attributes.h.
  const Attribute* attribute(std::string_view attribute_name) const;
  /// Whether an attribute takes its value from the caller of the enclosing function.
  bool has_references() const { return has_references_; }
  bool has_subgraphs() const { return has_subgraphs_; }
  std::vector<Graph*> subgraphs() const;
  /// Null unless the attribute holds a graph.
  Graph* subgraph(std::string_view attribute_name) const;

  /// Neighbours in the graph's order; null at the ends.
  Node* next() const { return next_; }
  Node* previous() const { return previous_; }
  /// For two nodes of one graph. Takes constant time.
  bool precedes(const Node& other) const { return order_ < other.order_; }

  /// Grows the list with omitted inputs if need be.
  void set_input(size_t index, Value* value);
  void set_inputs(std::span<Value* const> values);
  /// Appends an output, or with `present` false the gap that an omitted one leaves.
  Value* add_output(bool present = true);
  /// Omits an unused output; the list keeps its length.
  void omit_output(size_t index);
  /// Drops the omitted inputs and outputs that end their lists.
  void trim();
  /// Replaces the attribute of that name or appends it. The node becomes the owner of the graphs in it.
  void set_attribute(Attribute attribute);
  void reserve_attributes(size_t count) { attributes_.reserve(count); }
  void remove_attribute(std::string_view attribute_name);
  /// Makes it another operator, for conversions that only rename. A foreign one gets its domain imported.
  void set_op(Op op);
  /// Keeps the operator's name, but stops treating it as the known one.
  void mark_unknown();

  std::string name;
  Annotations annotations;
  /// The user or the file needs it as it is.
  bool kept = false;
  /// If `name` was made for another node: the operator of that node. The writer then adapts the name (io/names.h).
  Op name_lender = Op::End;
  /// The nodes that it has taken the place of.
  Ancestry::Set ancestors = Ancestry::kNone;

 private:
  friend class Graph;

  void unlink_input(size_t index);
  void summarize_attributes();

  // What a walk over the graph reads comes first, so that it costs one cache line a node.
  Op op_;
  bool erased_ : 1 = false;
  bool has_subgraphs_ : 1 = false;
  bool has_references_ : 1 = false;
  uint32_t id_;
  Node* next_ = nullptr;
  Graph* graph_;
  absl::InlinedVector<Value*, 2> outputs_;
  absl::InlinedVector<Value*, 3> inputs_;
  /// Where each input lists this node, so that unlinking needs no search.
  absl::InlinedVector<uint32_t, 4> use_indices_;
  Node* previous_ = nullptr;
  uint64_t order_ = 0;
  std::vector<Attribute> attributes_;
  std::unique_ptr<const OperatorName> spelling_;  ///< Null if `op_` says it all.
};

inline bool has(const Node& node, Trait trait) { return has(node.op(), trait); }

/// For messages: `Conv node "stem/conv"`, or `Conv node that produces "y"` if it has no name.
std::string describe(const Node& node);

}  // namespace onnxmill
