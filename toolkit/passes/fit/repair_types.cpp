// Before:  y = Add(a, b)                              on int64, which the target lacks there
// After:   y = Cast(Add(Cast(a), Cast(b)))            on int32
//
// Declines unless the other type is proven to hold every operand and every result.
#include <algorithm>

#include "analysis/integer_ranges.h"
#include "ir/walk.h"
#include "passes/pass.h"
#include "rewrite/builder.h"
#include "schema/attributes.h"
#include "schema/signature.h"
#include "target/acceptance.h"

namespace onnxmill::passes {
namespace {

class Retyper {
 public:
  explicit Retyper(Rewriter& rewriter) : rewriter_(rewriter), ranges_(rewriter.facts()) {}

  bool retype(Node& node, const Value& mistyped) {
    const auto first = std::ranges::find(node.inputs(), &mistyped);
    if (!has(node, Trait::Standard) || first == node.inputs().end() || node.kept || node.has_subgraphs() ||
        node.is(Op::Cast) || node.is(Op::CastLike) || node.is(Op::BitCast) ||
        has(node, Trait::Quantizes | Trait::Random))
      return rewriter_.decline("it cannot compute in another type");
    const schema::Signature& signature = *schema::signature(node);
    const schema::Parameter& parameter = *signature.input(static_cast<size_t>(first - node.inputs().begin()));
    std::vector<size_t> slots;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i) && signature.input(i)->type_variable == parameter.type_variable) slots.push_back(i);
    }
    const ElementType type = rewriter_.fact(&mistyped).element;
    for (const ElementType other : {ElementType::Int32, ElementType::Float32, ElementType::Int64}) {
      const bool is_run = slots.front() == 0 || node.is(Op::Where)
                              ? rewriter_.target().runs(node.op(), node.opset(), other)
                              : rewriter_.target().types.contains(other);
      if (other == type || !parameter.allows(other) || !is_run || !can_stand_in(node, slots, type, other)) continue;
      rewrite(node, slots, other);
      return true;
    }
    return rewriter_.decline("no other type is proven to hold its numbers");
  }

 private:
  bool can_stand_in(const Node& node, const std::vector<size_t>& slots, ElementType type, ElementType other) {
    if (type == ElementType::Float16 || type == ElementType::BFloat16) return other == ElementType::Float32;
    if (!is_integer(type) && type != ElementType::Bool) return false;
    const Interval room = whole_numbers_of(other);
    const auto fits = [&](size_t slot) { return range_of(node, slot).lies_within(room); };
    if (!std::ranges::all_of(slots, fits)) return false;
    const schema::Signature& signature = *schema::signature(node);
    const bool gives_that_type = signature.output(0)->type_variable == signature.input(slots.front())->type_variable;
    if (!gives_that_type) {
      return slots.front() > 0 ? is_integer(other)
                               : has(node, Trait::Compares | Trait::FindsIndex) || node.is(Op::NonZero) ||
                                     node.is(Op::Shape) || node.is(Op::Size);
    }
    if (is_floating(other) && (node.is(Op::Div) || node.is(Op::Mod) || node.is(Op::Range))) return false;
    const auto result = ranges_.without_overflow(node);
    return result && result->lies_within(room) && result->lies_within(whole_numbers_of(type));
  }

  /// An index that does not fit its axis is an error, so the original does not run on it.
  Interval range_of(const Node& node, size_t slot) {
    const Interval range = ranges_.of(node.input(slot));
    const bool indexes =
        slot == 1 && (node.is(Op::Gather) || node.is(Op::GatherElements) || node.is(Op::ScatterElements));
    const auto size =
        indexes ? Builder(rewriter_).known_size(node.input(0), schema::int_attribute(node, "axis")) : std::nullopt;
    if (!size) return range;
    return {std::max(range.low, -static_cast<double>(*size)), std::min(range.high, static_cast<double>(*size))};
  }

  void rewrite(Node& node, const std::vector<size_t>& slots, ElementType other) {
    rewriter_.insert_before(node);
    Builder build(rewriter_);
    Values inputs(node.inputs().begin(), node.inputs().end());
    for (const size_t slot : slots) inputs[slot] = build.cast(uncast(inputs[slot]), other);
    const Node& copy = rewriter_.emit_like(node, inputs);
    Values outputs;
    for (size_t i = 0; i < node.outputs().size(); ++i)
      outputs.push_back(node.output(i) ? build.cast(copy.output(i), build.element(node.output(i))) : nullptr);
    rewriter_.replace_outputs(node, outputs);
    rewriter_.sweep();
  }

  /// What a Cast has widened without loss, so that a chain of nodes stays in the other type.
  Value* uncast(Value* value) {
    const Node* cast = value->producer();
    if (!cast || !cast->is(Op::Cast) || !is_integer(rewriter_.fact(value).element)) return value;
    const bool is_exact = ranges_.of(cast->input(0)).lies_within(whole_numbers_of(rewriter_.fact(value).element));
    return is_exact ? cast->input(0) : value;
  }

  Rewriter& rewriter_;
  IntegerRanges ranges_;
};

void retype_rejected(PassContext& context) {
  Acceptance acceptance(context.target(), context.rewriter().facts());
  Retyper retyper(context.rewriter());
  for_each_node(context.model(), [&](Node& node) {
    const auto rejection = acceptance.of(node);
    if (rejection && rejection->mistyped && retyper.retype(node, *rejection->mistyped)) context.count_changes();
  });
}

}  // namespace

PassRecord repair_types() {
  return {
      .summary = "Computes a node in another element type, if the target does not support the node's type.",
      .details =
          "The 16-bit floats become float. Integers and bools become int32, float or int64, but only where the bounds "
          "of all operands and results are proven to fit. That takes int64 to int32 for indices into a fixed axis, "
          "and for arithmetic on constants, masks and fixed sizes. The model's inputs and outputs keep their types.",
      .example = "g (int8[N] a, int8[N] b) => (bool[N] y) { y = Less(a, b) }",
      .create = [](const Options& /*options*/) { return retype_rejected; },
  };
}

}  // namespace onnxmill::passes
