#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "passes/convert/opset/builder.h"
#include "passes/convert/opset/refusal.h"
#include "passes/pass.h"

namespace onnxmill::opset {

/// Builds a node's replacement in the new opset, once the node itself has been edited. Gives a value per output.
using Finisher = std::function<Values(const Builder& builder, Node& node)>;

/// What is to become of one node when the step is committed.
struct Plan {
  explicit Plan(Node& planned);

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
  ConstantPool constants;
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
  Site(const Builder& builder, Conversion& conversion, Plan& plan, int from, int to)
      : Builder(builder), conversion_(conversion), plan_(plan), from_(from), to_(to) {}

  Conversion& conversion() const { return conversion_; }
  const Plan& plan() const { return plan_; }
  const Node& node() const { return *plan_.node; }
  int from() const { return from_; }
  int to() const { return to_; }
  Value* input(size_t index = 0) const { return node().input(index); }
  bool uses_output(size_t index) const;

  /// Attributes, with the schema's defaults. These throw a Refusal if only the caller of a function knows the value.
  int64_t int_attribute(std::string_view name, int64_t fallback = 0) const;
  float float_attribute(std::string_view name) const;
  std::string string_attribute(std::string_view name) const;
  std::optional<Ints> ints_attribute(std::string_view name) const;
  /// Null if there is neither a value nor a default.
  const Attribute* attribute(std::string_view name) const;

  /// A second node like this one, in the opset that is being left, on other inputs.
  Node& emit_copy(const Values& inputs, const Attributes& overrides = {}) const;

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
  Conversion& conversion_;
  Plan& plan_;
  int from_;
  int to_;
};

}  // namespace onnxmill::opset
