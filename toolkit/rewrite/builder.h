#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "rewrite/rewriter.h"
#include "support/error.h"

namespace onnxmill {

using Values = std::vector<Value*>;
using Attributes = std::vector<Attribute>;

/// What was asked for cannot be written. It gives the reason alone, as in "its axes are not constant"; whoever catches
/// it adds which node.
class Unsupported : public ModelError {
 public:
  using ModelError::ModelError;
};

/// Writes nodes at the Rewriter's insertion point, in the form that the opset there wants. A small result of constants
/// becomes a constant, and equal small constants are stored once.
///
/// It costs nothing to make, and remembers what it has worked out. So make a new one after `forget_facts`.
class Builder {
 public:
  explicit Builder(Rewriter& rewriter) : rewriter_(rewriter) {}

  Rewriter& rewriter() const { return rewriter_; }
  /// Whether the opset has the operator for a first input of `type`, and the target runs it.
  bool can_emit(Op op, ElementType type) const;

  const Fact& fact(const Value* value) const { return rewriter_.fact(value); }
  /// These throw Unsupported if the answer is unknown.
  ElementType element(const Value* value) const;
  int64_t rank(const Value* value) const;
  int64_t positive_axis(const Value* value, int64_t axis) const;

  std::optional<int64_t> known_size(const Value* value, int64_t axis) const { return fact(value).size(axis); }
  /// The contents of a value that can be computed from constants and facts, in up to 1 MiB. These take null.
  std::optional<Tensor> computed(const Value* value);
  std::optional<Ints> known_ints(const Value* value);
  std::optional<std::vector<double>> known_numbers(const Value* value);
  /// The one element.
  std::optional<double> known_number(const Value* value);
  bool may_be_negative(const Value* indices);

  Value* constant(Tensor tensor) { return rewriter_.pooled_constant(std::move(tensor)); }
  /// A constant in place of `value` if that can be computed, or else `value`.
  Value* folded(Value* value);
  /// One-dimensional int64.
  Value* list(const Ints& values) { return constant(Tensor::list(values)); }
  /// Scalars.
  Value* integer(int64_t value) { return constant(Tensor::scalar(value)); }
  Value* number(ElementType type, double value);

  Value* emit(Op op, const Values& inputs, Attributes attributes = {});
  /// For lists that are attributes in some opsets and inputs in others: `emit_with(Op::Squeeze, x, {{"axes", {0}}})`.
  Value* emit_with(Op op, Value* input, const Rewriter::IntsOperands& operands);
  Value* add(Value* a, Value* b) { return emit(Op::Add, {a, b}); }
  Value* sub(Value* a, Value* b) { return emit(Op::Sub, {a, b}); }
  Value* mul(Value* a, Value* b) { return emit(Op::Mul, {a, b}); }
  Value* div(Value* a, Value* b) { return emit(Op::Div, {a, b}); }
  Value* where(Value* condition, Value* a, Value* b) { return emit(Op::Where, {condition, a, b}); }
  /// Gives `value` itself if it has that type.
  Value* cast(Value* value, ElementType type);
  /// 1 where `condition` holds and 0 elsewhere, as int64.
  Value* indicator(Value* condition) { return cast(condition, ElementType::Int64); }
  Value* concat(const Values& parts) { return emit(Op::Concat, parts, {{"axis", int64_t{0}}}); }
  Value* gather(Value* data, Value* at, int64_t axis = 0) { return emit(Op::Gather, {data, at}, {{"axis", axis}}); }
  Value* transpose(Value* value, const Ints& order) { return emit(Op::Transpose, {value}, {{"perm", order}}); }
  /// A 0 in `target` copies the size of that axis.
  Value* reshape(Value* value, const Ints& target) { return emit(Op::Reshape, {value, list(target)}); }
  /// A reshape in which 0 means 0, without `allowzero`. Needs opset 11.
  Value* reshape_exactly(Value* value, Value* target);
  Value* squeeze(Value* value, const Ints& axes) { return emit_with(Op::Squeeze, value, {{"axes", axes}}); }
  Value* unsqueeze(Value* value, const Ints& axes);
  /// A list with `count` axes of size 1 behind its own, so that it broadcasts along an outer axis.
  Value* append_axes(Value* list, int64_t count);
  Value* reduce(Op op, Value* value, const Ints& axes, bool keep_dims = true);

  Value* shape(Value* value);
  /// The size of one axis, as a scalar.
  Value* size(Value* value, int64_t axis);
  /// 0, 1, … up to the scalar `count`.
  Value* iota(Value* count);
  /// The position along `axis` of each element of `value`, shaped to broadcast against it.
  Value* positions(Value* value, int64_t axis);
  /// `indices` with `size` added to the negative ones.
  Value* from_front(Value* indices, Value* size);
  /// The same for indices into an axis of `data`. Gives `indices` itself if none can be negative.
  Value* positive_indices(Value* indices, Value* data, int64_t axis);

 private:
  Value* result_of(Node& node);
  const Value* compute_or_ask(const Value& value);

  Rewriter& rewriter_;
  std::unordered_map<const Value*, std::optional<Tensor>> computed_;
};

/// Whether a Reshape is proven to give the same with `allowzero` and without.
bool zeros_copy_zeros(const Fact& input, const Fact& target);

/// `count` as the length of a list to store. Refuses a huge one, which a model has only to declare.
size_t listable(int64_t count);
/// `count` numbers from `first` on.
Ints counting(int64_t count, int64_t first = 0);

}  // namespace onnxmill
