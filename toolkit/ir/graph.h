#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ir/annotations.h"
#include "ir/node.h"
#include "ir/value.h"

namespace onnxmill {

class Model;
struct Function;
struct OpsetImport;

/// An input or output of a graph.
struct Port {
  Value* value;
  Declaration declaration;
};

/// Walks a graph's nodes in order. The current node may be erased, and nodes may be inserted anywhere.
template <class NodeType>
class NodeIterator {
 public:
  using value_type = Node;
  using difference_type = std::ptrdiff_t;

  NodeIterator() = default;
  explicit NodeIterator(NodeType* node) : node_(node) {}

  NodeType& operator*() const { return *node_; }
  NodeIterator& operator++() {
    // An erased node still points at what followed it.
    node_ = node_->next();
    while (node_ && node_->is_erased()) node_ = node_->next();
    return *this;
  }
  NodeIterator operator++(int) { return std::exchange(*this, ++NodeIterator(*this)); }
  bool operator==(const NodeIterator&) const = default;
  bool operator==(std::default_sentinel_t /*end*/) const { return node_ == nullptr; }

 private:
  NodeType* node_ = nullptr;
};

/// The main graph, a subgraph or a function body: nodes in topological order. Every edit costs what it touches.
///
/// The editing members are for readers and for the Rewriter, through which passes keep the analyses current.
class Graph {
 public:
  Graph(Model& model, Function* function) : model_(&model), function_(function) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Model& model() const { return *model_; }
  /// The function that this graph is the body of or is nested in; null if there is none.
  Function* function() const { return function_; }
  /// The node whose attribute it is; null for the main graph and for function bodies.
  Node* owner() const { return owner_; }
  Graph* parent() const { return owner_ ? &owner_->graph() : nullptr; }
  /// Whether `other` is this graph or is nested in it.
  bool encloses(const Graph& other) const;
  /// The version of the default domain in force here; 0 if it is not imported.
  int opset() const;
  /// Those of its function, or else of the model.
  std::vector<OpsetImport>& imports() const;
  /// Function bodies have no place for them.
  bool can_hold_initializers() const { return !function_ || owner_; }

  NodeIterator<Node> begin() { return NodeIterator<Node>(first_); }
  NodeIterator<const Node> begin() const { return NodeIterator<const Node>(first_); }
  static std::default_sentinel_t end() { return {}; }
  Node* first_node() const { return first_; }
  Node* last_node() const { return last_; }
  /// Nested graphs not counted.
  size_t node_count() const { return node_count_; }

  /// Below IR version 4 a file lists every initializer as an input too. Those are constants, and are not in here.
  std::span<const Port> inputs() const { return inputs_; }
  std::span<const Port> outputs() const { return outputs_; }
  /// The values that have a dense or sparse initializer, in order.
  std::vector<Value*> initializers() const;

  /// Inserts a node without outputs ahead of `before`, or at the end if that is null. A foreign operator gets its
  /// domain imported.
  Node& insert(Op op, Node* before = nullptr);
  /// The same for any operator. It is `Op::Unknown` unless ir/ops.def has the name, and its domain is imported at a
  /// version that is known.
  Node& insert(OperatorName operator_name, Node* before = nullptr);
  /// Makes a domain other than the default one usable in this graph. An import that is there already stays as it is.
  void import_domain(std::string_view domain, int64_t version);
  /// Erases the node, its outputs, which must be unused, and its subgraphs.
  void erase(Node& node);
  /// Moves a node of this graph ahead of `before`, or to the end if that is null.
  void move(Node& node, Node* before);

  Value* add_input(std::string value_name, Declaration declaration);
  Value* add_initializer(std::string value_name, Tensor tensor);
  /// Gives an input a default, or an initializer other contents.
  void set_initializer(Value& value, Tensor tensor);
  Value* add_sparse_initializer(std::string value_name, SparseTensor tensor);
  void set_sparse_initializer(Value& value, SparseTensor tensor);
  /// Erases an unused initializer that is not an input.
  void erase_initializer(Value& value);
  /// Takes out the inputs for which `drop` is true. Those with a default become constants; the rest must be unused.
  void remove_inputs(const std::function<bool(const Value&)>& drop);

  void add_output(Value* value, Declaration declaration);
  void set_output(size_t index, Value* value);
  /// Takes out the outputs whose positions `drop` is true for.
  void remove_outputs(const std::function<bool(size_t)>& drop);

  Declaration& input_declaration(size_t index) { return inputs_[index].declaration; }
  Declaration& output_declaration(size_t index) { return outputs_[index].declaration; }

  std::string name;
  Annotations annotations;
  /// `value_info` entries that name no value of this graph, or name one a second time.
  std::vector<std::pair<std::string, Declaration>> stray_hints;
  /// Below IR version 4: how the file listed its initializers among the inputs. No declaration means that it did not.
  std::vector<std::pair<const Value*, std::optional<Declaration>>> listed_initializers;

 private:
  friend class Model;
  friend class Node;

  Value* new_value(std::string value_name);
  Node& new_node(Op op, Node* before);
  void link(Node& node, Node* before);
  void unlink(Node& node);
  void place_in_order(Node& node);
  void link_output(size_t index);
  void erase_contents();

  Model* model_;
  Function* function_;
  Node* owner_ = nullptr;
  Node* first_ = nullptr;
  Node* last_ = nullptr;
  size_t node_count_ = 0;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  /// For each output, the next place that lists the same value. The chain starts at the value.
  std::vector<uint32_t> other_output_positions_;
  std::vector<Value*> initializers_;  ///< Erased ones linger, so that erasing needs no search.
};

/// The graph input that the value is, or else a graph output; null if it is neither.
const Port* port_of(const Value& value);

/// Whether `value` is in scope and already computed where `node` stands.
bool is_available_at(const Value& value, const Node& node);

}  // namespace onnxmill
