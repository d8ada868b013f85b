#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "analysis/call_sites.h"
#include "passes/pass.h"
#include "rewrite/builder.h"
#include "schema/attributes.h"

namespace onnxmill::opset {

/// Builds a node's replacement in the new opset, once the node itself has been edited. Gives a value per output.
using Finisher = std::function<Values(Builder& builder, Node& node)>;

/// What is to become of one node when the step is committed.
struct PlannedEdit {
  explicit PlannedEdit(Node& planned);

  Node* node;
  Op op;
  Values inputs;
  Attributes attributes;
  size_t output_count;
  /// An adapter wrote the node in this step, so what reads it may only be planned so far.
  bool is_new = false;
  bool edited = false;
  /// If set, the node goes, and the members above mean nothing. Null stands for an output that nothing uses.
  std::optional<Values> replacement;
  Finisher finisher;
};

/// What the steps of one conversion share.
struct Conversion {
  PassContext& context;
  /// The Resize nodes that were Upsample nodes, and so never shrink an axis.
  std::unordered_set<const Node*> enlarging;
};

/// An adapter's view of one node on its way from one opset to the next or the previous.
///
/// Edits of the node are only planned, and take effect together when the step ends. Until then the whole model is in
/// the opset that it is leaving, so facts can be trusted, and `node()` is as it was. New nodes are written in that
/// opset too, and get their own turn with the adapters.
class Site : public Builder {
 public:
  Site(Conversion& conversion, int from, int to)
      : Builder(conversion.context.rewriter()),
        conversion_(conversion),
        calls_(rewriter().model()),
        from_(from),
        to_(to) {}

  /// Turns to the node of `plan`, in which the edits are collected.
  void visit(PlannedEdit& plan) { plan_ = &plan; }

  Conversion& conversion() const { return conversion_; }
  CallSites& calls() { return calls_; }
  const PlannedEdit& plan() const { return *plan_; }
  const Node& node() const { return *plan_->node; }
  int from() const { return from_; }
  int to() const { return to_; }
  Value* input(size_t index = 0) const { return node().input(index); }
  bool uses_output(size_t index) const;
  /// Undefined if it is unknown. Throws Unsupported instead where inlining the function may tell.
  ElementType element_if_known(const Value* value);

  /// Attributes, as in schema/attributes.h. These throw Unsupported if only the caller of a function knows the value.
  const Attribute* attribute(std::string_view name) const { return schema::effective_attribute(knowing(name), name); }
  int64_t int_attribute(std::string_view name, int64_t fallback = 0) const {
    return schema::int_attribute(knowing(name), name, fallback);
  }
  float float_attribute(std::string_view name) const { return schema::float_attribute(knowing(name), name); }
  std::string_view string_attribute(std::string_view name) const {
    return schema::string_attribute(knowing(name), name);
  }
  std::optional<Ints> ints_attribute(std::string_view name) const {
    return schema::attribute<Ints>(knowing(name), name);
  }

  /// `throw site.not_in_target("it has no dilations")` adds "in opset 17".
  template <class... Args>
  Unsupported not_in_target(fmt::format_string<Args...> reason, Args&&... args) const {
    return Unsupported("{} in opset {}", fmt::format(reason, std::forward<Args>(args)...), to_);
  }

  /// The first output of a second node like this one, in the opset that is being left.
  Value* emit_again(const Values& inputs, Attributes overrides = {}) const {
    return rewriter().emit_like(node(), inputs, std::move(overrides)).output();
  }

  void set_op(Op op);
  void set_input(size_t index, Value* value);
  void set_inputs(Values values);
  void set_attribute(std::string name, AttributeValue value);
  void remove_attribute(std::string_view name);
  /// Drops the outputs from `count` on. Refuses if one of them is used.
  void keep_outputs(size_t count);

  /// Moves an integer or a list of integers, be it a reference, to an input. An absent one stays absent.
  void attribute_to_input(std::string_view name, size_t index);
  /// The reverse, for a list. Gives false, and changes nothing, if the input is not constant.
  [[nodiscard]] bool input_to_attribute(size_t index, const std::string& name);

  void replace(Value* output);
  void replace(Values outputs);
  /// For a replacement that the opset being left cannot spell.
  void finish_with(Finisher finisher);
  /// The node will give other types than it does now; each output with an entry is cast back to that.
  void cast_outputs(std::vector<std::optional<ElementType>> types);

  void warn(std::string_view message) const;

 private:
  const Node& knowing(std::string_view name) const;

  Conversion& conversion_;
  CallSites calls_;
  PlannedEdit* plan_ = nullptr;
  int from_;
  int to_;
};

}  // namespace onnxmill::opset
