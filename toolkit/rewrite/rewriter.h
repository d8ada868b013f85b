#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/rounding_sensitivity.h"
#include "analysis/shape_analysis.h"
#include "ir/clone.h"
#include "ir/model.h"
#include "rewrite/decline.h"
#include "rewrite/observer.h"
#include "rewrite/succession.h"
#include "rewrite/worklist.h"
#include "target/target.h"

namespace onnxmill {

/// How passes add, rewire and erase nodes, values, ports and functions. It keeps the facts current, queues what an edit
/// touches for another look, and erases what an edit leaves unused. Names, declarations, imports and metadata are
/// assigned directly. tests/test_layering.py holds passes to this.
///
/// An optimization never changes what an existing value holds: it builds new values and `replace`s old ones with
/// equal ones. A conversion that does change meanings calls `forget_facts` when it is done.
class Rewriter {
 public:
  explicit Rewriter(Model& model, const Target& target = portable_target())
      : model_(model), target_(target), shapes_(model) {}

  Model& model() const { return model_; }
  const Target& target() const { return target_; }
  const Fact& fact(const Value* value) { return shapes_.fact(value); }
  /// `fact`, for the layers that know no Rewriter.
  std::function<const Fact&(const Value*)> facts() { return std::bind_front(&Rewriter::fact, this); }
  /// Gives an output of a custom node, of which nothing can be inferred, the facts of the value that it stands for.
  void assume_like(const Value& value, const Value& original) { shapes_.assume_like(value, original); }
  void forget_facts() { shapes_.reset(); }
  /// Whether a change in how the value is rounded could change an integer, a size or a decision further on.
  bool last_bit_matters(const Value* value);

  /// Says why the node at the insertion point stays as it is: `return rewriter.decline("the weight is shared")`. The
  /// reason is formatted only if somebody listens.
  template <class... Args>
  Declined decline(fmt::format_string<Args...> reason, Args&&... args) {
    if (is_listening()) pass_on_reason(fmt::format(reason, std::forward<Args>(args)...));
    return {};
  }
  /// From now on, the reasons are appended to `declines`. Those of a pattern that then fires are dropped.
  void listen_for_declines(std::vector<Decline>& declines) { declines_ = &declines; }
  bool is_listening() const { return declines_ || model_.observer; }
  /// For a pattern that stands for many: the reasons and the rewrite that follow are those of the one with this name.
  void name_pattern(std::string_view name) const {
    if (model_.observer) model_.observer->named(name);
  }

  /// New nodes go ahead of `node` and take after it in name and metadata. The driver does this for a pattern's root.
  void insert_before(Node& node);
  void insert_after(Node& node);
  void insert_at_start(Graph& graph);
  void insert_at_end(Graph& graph);
  /// The opset at the insertion point.
  int opset() const { return graph_->opset(); }

  /// An initializer, or a Constant node where there can be none. `name` is a suggestion.
  Value* constant(Tensor tensor, std::string name = {});
  /// The same, but a small initializer that an earlier call has made is given again.
  Value* pooled_constant(Tensor tensor);
  /// `emit(Op::Transpose, {x}, {{"perm", Ints{1, 0}}})`. Gives the output.
  Value* emit(Op op, const std::vector<Value*>& inputs, std::vector<Attribute> attributes = {});
  Node& emit_node(Op op, const std::vector<Value*>& inputs, std::vector<Attribute> attributes, size_t output_count);
  /// The same for any operator. Its domain is imported at `version`, unless the model has it already.
  Node& emit_custom(OperatorName name, int64_t version, const std::vector<Value*>& inputs,
                    std::vector<Attribute> attributes, size_t output_count);
  /// A second node like `node`, with its name and copies of its subgraphs, on other inputs and with some attributes set
  /// anew.
  Node& emit_like(const Node& node, const std::vector<Value*>& inputs, std::vector<Attribute> overrides = {});

  /// Lists of integers that are attributes or inputs, depending on the opset; `ints_operand` reads them.
  using IntsOperands = std::vector<std::pair<std::string_view, Ints>>;
  /// `emit_with(Op::Unsqueeze, x, {{"axes", {0}}})`, in whichever form the opset wants.
  Node& emit_with(Op op, Value* input, const IntsOperands& operands, std::vector<Attribute> attributes = {},
                  size_t output_count = 1);

  /// Copies the initializers and nodes of `body`, which may be of another model, to the insertion point, and gives the
  /// copies of its outputs. Its inputs read `arguments`; those past the end count as omitted.
  std::vector<Value*> inline_graph(const Graph& body, std::span<Value* const> arguments,
                                   Cloner::ResolveReference resolve = {});

  /// Makes everything that depends on `from` depend on `to`, which must hold the same and be available wherever `from`
  /// is used. A graph output or kept value passes its name on to `to`, or to an Identity if `to` needs its own.
  void replace(Value* from, Value* to);
  /// Whether `replace` would have to add that Identity.
  static bool needs_identity(const Value& from, const Value& to);
  /// Whether it would add one because `to` has readers besides the producer of `from`, which is an output whose
  /// declared shape may be stale. A runtime would believe that shape, and fold it into those readers.
  bool needs_shield(const Value& from, const Value& to);
  /// Replaces each output that is present and has a non-null counterpart.
  void replace_outputs(Node& node, std::span<Value* const> values);

  /// Edits in place, for when the node's outputs stay what they were.
  void set_op(Node& node, Op op);
  void set_input(Node& node, size_t index, Value* value);
  void set_inputs(Node& node, const std::vector<Value*>& values);
  void set_attribute(Node& node, Attribute attribute);
  void remove_attribute(Node& node, std::string_view name);
  /// Omits an unused optional output.
  void omit_output(Node& node, size_t index);

  /// The ports of a subgraph are fixed while its node lives. So these make a subgraph without an owner, which gets its
  /// ports and then becomes an attribute of a new node at the insertion point.
  Graph& new_subgraph(std::string name);
  Graph& copy_subgraph(const Graph& subgraph);
  static Value* add_input(Graph& body, std::string name, Type type);
  /// Gives the value through an Identity, since it may be an input, an outer value or an output already.
  static void add_output(Graph& body, Value* value, Type type);
  /// Removes the ports that are marked, and whatever only they needed. The inputs must be unused by then. Ports past
  /// the end of a list stay.
  static void remove_ports(Graph& body, const std::vector<bool>& inputs, const std::vector<bool>& outputs);

  /// Makes a value that lies behind If nodes only an output of the model. It is `otherwise` where they take another
  /// way.
  void expose(Value* value, std::string name, const Tensor& otherwise);

  /// For conversions, which change what a graph takes and gives.
  void set_output(Graph& graph, size_t index, Value* value);
  /// Puts new inputs of the model in the place of values, behind the old inputs that are still read. `outputs`, unless
  /// empty, take the place of the old outputs. What they do not need goes, even if it is kept.
  void set_interface(std::span<const Port> inputs, std::span<const Port> outputs);
  static void set_initializer(Value& value, Tensor tensor) { value.graph().set_initializer(value, std::move(tensor)); }
  /// Makes constants of the model's inputs that have a default and are chosen, and gives their number.
  size_t freeze_inputs(const std::function<bool(const Value&)>& is_chosen);

  /// Nothing may call them any more.
  void erase_functions(const std::function<bool(const Function&)>& drop) { model_.erase_functions(drop); }

  /// Erases a node whose outputs are unused, without waiting for a `sweep`.
  void erase(Node& node);
  /// Has the next `sweep` erase it unless something depends on it by then.
  void erase_if_unused(Node& node) { maybe_unused_nodes_.push_back(&node); }
  void erase_if_unused(Value& value);
  /// Erases the nodes and initializers that the edits so far have left unused, and gives their number. The driver
  /// does this after each pattern, so whatever a pattern has matched stays whole until it returns.
  size_t sweep();

 private:
  friend class Driver;

  Node& fill(Node& node, const std::vector<Value*>& inputs, std::vector<Attribute> attributes, size_t output_count);
  void pass_on_reason(std::string reason);
  void announce_edit(const Node& node) const;
  void announce_copy(const Node& node, const Node& copy) const;
  void announce_copy(const Graph& graph, const Graph& copy) const;
  /// Queues the node. If its inputs or attributes `may_tell_more` than before, its facts are worked out anew.
  void touch(Node& node, bool may_tell_more = true);
  void notify_changed(Node& node);
  void release(Value* value);
  void release_captures(const Node& node);
  size_t erase_unused();
  void redirect_uses(Value& from, Value& to);
  void prepare_for_readers(std::span<Value* const> values);
  Value* append_identity(Graph& graph, Value* input);
  void hand_over_role(Value& from, Value& to);

  Model& model_;
  const Target& target_;
  ShapeAnalysis shapes_;
  Worklist worklist_;
  Succession succession_;
  std::optional<RoundingSensitivity> sensitivity_;
  bool edited_since_sensitivity_ = false;
  std::vector<Decline>* declines_ = nullptr;
  Graph* graph_ = &model_.graph();
  Node* before_ = nullptr;
  const Node* origin_ = nullptr;
  std::unordered_map<uint64_t, Value*> pool_;  ///< The latest, by a hash of the contents and the graph.
  std::vector<Node*> maybe_unused_nodes_;
  std::vector<Value*> maybe_unused_initializers_;
};

}  // namespace onnxmill
