// Before:  t = Mul(x, 1)   u = Transpose<perm = [0, 1]>(t)   y = Relu(u)
// After:   y = Relu(x)
//
// Declines unless the result is proven to be an operand as it stands: zeros that widen a shape stay, as do x * 0, a
// Slice that reverses, and a Dropout that may be training or whose mask is read.

#include <algorithm>
#include <ranges>

#include "analysis/constants.h"
#include "analysis/purity.h"
#include "ir/numbers.h"
#include "passes/pass.h"
#include "passes/simplify/runtime_fusions.h"
#include "passes/simplify/slicing.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// Larger constants are not read on the off chance that they are all zeros or ones.
constexpr uint64_t kMaxInspectedBytes = uint64_t{64} << 10;
constexpr int kMaxLookBack = 8;

/// Gives the operand that a node's result is proven to equal, or null.
using FindOperand = Value* (*)(const Node&, Rewriter&);

Pattern forwarding(std::string name, std::vector<Op> roots, FindOperand find, int min_opset = kOldestOpset) {
  const auto rewrite = [find](Node& node, Rewriter& rewriter) -> Value* {
    Value* operand = node.output() && node.output()->is_used() ? find(node, rewriter) : nullptr;
    if (!operand || !node.is(Op::Identity)) return operand;
    if (Rewriter::needs_identity(*node.output(), *operand)) {
      return rewriter.decline("the output needs a name of its own");
    }
    if (rewriter.needs_shield(*node.output(), *operand)) {
      return rewriter.decline("the output's declared shape is not proven, and would reach other nodes");
    }
    return operand;
  };
  return {std::move(name), std::move(roots), rewrite, min_opset};
}

Value* input_if(bool is_no_op, const Node& node) { return is_no_op ? node.input(0) : nullptr; }

bool keeps_shape(const Node& node, Rewriter& rewriter) {
  return same_shape(rewriter.fact(node.input(0)), rewriter.fact(node.output())) ||
         rewriter.decline("the result is not proven to have the shape of the input");
}

/// Whether a list operand is constant and holds nothing but `number`.
bool lists_only(const Node& node, std::string_view name, int64_t number) {
  const auto values = ints_operand(node, name);
  return values && std::ranges::count(*values, number) == std::ssize(*values);
}

/// Whether every element is `number`, though the shape may be known only at run time.
bool is_filled_with(const Value* value, double number) {
  for (int step = 0; value && step < kMaxLookBack; ++step) {
    if (const auto tensor = constant_of(value)) {
      return tensor->byte_size() <= kMaxInspectedBytes && constant_equals(value, number);
    }
    const Node* source = value->producer();
    if (!source || is_protected(*source)) return false;
    if (source->is(Op::ConstantOfShape)) {
      const auto fill = schema::attribute<Tensor>(*source, "value");
      return fill ? all_equal(*fill, number) : number == 0;
    }
    value = has(*source, Trait::Selects) ? source->input(0) : nullptr;
  }
  return false;
}

bool fits_into(const Value* operand, const Value* result, Rewriter& rewriter) {
  return operand == result || is_scalar_constant(operand) ||
         broadcasts_into(rewriter.fact(operand), rewriter.fact(result)) ||
         rewriter.decline("another operand may widen the result");
}

Value* only_operand(const Node& node, Rewriter& /*rewriter*/) { return input_if(node.inputs().size() == 1, node); }

Value* inference_dropout(const Node& node, Rewriter& rewriter) {
  if (!is_inference_dropout(node)) return rewriter.decline("it may be training");
  if (node.output(1) && node.output(1)->is_used()) return rewriter.decline("its mask is read");
  return node.input(0);
}

Value* same_type(const Node& node, Rewriter& rewriter) {
  const ElementType from = rewriter.fact(node.input(0)).element;
  // A saturating cast to this one turns its infinities into numbers.
  if (from == ElementType::Undefined || from == ElementType::Float8E5M2)
    return rewriter.decline("the type is unknown, or one that a Cast saturates");
  if (node.is(Op::CastLike)) return input_if(from == rewriter.fact(node.input(1)).element, node);
  return input_if(from == element_type_from(schema::int_attribute(node, "to")), node);
}

Value* same_shape_result(const Node& node, Rewriter& rewriter) { return input_if(keeps_shape(node, rewriter), node); }

Value* single_repeat(const Node& tile, Rewriter& /*rewriter*/) {
  return input_if(lists_only(tile, "repeats", 1), tile);
}

Value* identity_transpose(const Node& node, Rewriter& rewriter) {
  const auto perm = schema::attribute<Ints>(node, "perm");
  if (!perm) return input_if(rewriter.fact(node.input(0)).rank().value_or(2) < 2, node);
  return input_if(std::ranges::equal(*perm, std::views::iota(int64_t{0}, std::ssize(*perm))) && !perm->empty(), node);
}

Value* full_slice(const Node& slice, Rewriter& rewriter) {
  if (is_quantized_factor(*slice.output()))
    return rewriter.decline("it gives a layer its own copy of a quantized weight");
  if (const auto ranges = slice_ranges(slice, rewriter); ranges && ranges->empty()) return slice.input(0);
  return input_if(lists_only(slice, "steps", 1) && keeps_shape(slice, rewriter), slice);
}

Value* full_gather(const Node& gather, Rewriter& rewriter) {
  const auto section = section_of(gather, rewriter);
  return input_if(section && !section->drops_axis && keeps_shape(gather, rewriter), gather);
}

Value* zero_pad(const Node& pad, Rewriter& /*rewriter*/) { return input_if(lists_only(pad, "pads", 0), pad); }

Value* single_piece(const Node& split, Rewriter& /*rewriter*/) {
  return input_if(split.outputs().size() == 1 && schema::int_attribute(split, "num_outputs", 1) == 1, split);
}

Value* unit_pool(const Node& pool, Rewriter& /*rewriter*/) {
  const bool unit =
      lists_only(pool, "kernel_shape", 1) && lists_only(pool, "strides", 1) && lists_only(pool, "pads", 0);
  return input_if(unit && !pool.output(1), pool);
}

Value* neutral_operand(const Node& node, Rewriter& rewriter) {
  using enum Op;
  const double neutral = node.is(Mul) || node.is(Div) || node.is(Pow) || node.is(And) ? 1 : 0;
  for (size_t side = 0; side < (has(node, Trait::Commutes) ? 2U : 1U); ++side) {
    Value* operand = node.input(side);
    const Value* other = node.input(1 - side);
    if (!is_filled_with(other, neutral)) continue;
    if (ends_spelled_out_norm(node, rewriter.target())) return rewriter.decline(kRuntimeFusesIt);
    if (fits_into(other, operand, rewriter)) return operand;
  }
  return nullptr;
}

/// `x and false`, `x or true`. Unlike `x * 0`, these hold for every x.
Value* deciding_operand(const Node& node, Rewriter& rewriter) {
  const auto operands = either_input(node, [&](const Value* value) { return is_filled_with(value, node.is(Op::Or)); });
  return operands && fits_into(operands->other, operands->matched, rewriter) ? operands->matched : nullptr;
}

Value* repeated_operand(const Node& node, Rewriter& /*rewriter*/) {
  return input_if(std::ranges::count(node.inputs(), node.input(0)) == std::ssize(node.inputs()), node);
}

Value* decided_where(const Node& where, Rewriter& rewriter) {
  const Value* condition = where.input(0);
  Value* chosen = nullptr;
  if (where.input(1) == where.input(2) || is_filled_with(condition, 1)) chosen = where.input(1);
  if (is_filled_with(condition, 0)) chosen = where.input(2);
  const auto fits = [&](const Value* operand) { return fits_into(operand, chosen, rewriter); };
  return chosen && std::ranges::all_of(where.inputs(), fits) ? chosen : nullptr;
}

bool drop_empty_concat_inputs(Node& concat, Rewriter& rewriter) {
  const int64_t axis = schema::int_attribute(concat, "axis");
  std::vector<Value*> inputs;
  for (Value* input : concat.inputs()) {
    if (rewriter.fact(input).size(axis) != 0) inputs.push_back(input);
  }
  if (inputs.empty()) inputs.push_back(concat.input(0));
  if (inputs.size() == concat.inputs().size()) return false;
  rewriter.set_inputs(concat, inputs);
  return true;
}

/// Exporters build the zeros from the batch size, which takes half a dozen nodes.
bool omit_zero_initial_state(Node& node, Rewriter& rewriter) {
  std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
  for (const std::string_view name : {"initial_h", "initial_c"}) {
    const auto index = schema::input_index(node.op(), node.opset(), name);
    if (index && is_filled_with(node.input(*index), 0)) inputs[*index] = nullptr;
  }
  if (std::ranges::equal(inputs, node.inputs())) return false;
  while (!inputs.back()) inputs.pop_back();
  rewriter.set_inputs(node, inputs);
  return true;
}

}  // namespace

PassRecord eliminate_no_ops() {
  using enum Op;
  return {
      .summary = "Removes nodes and operands that change nothing.",
      .details =
          "Covers Identity; Dropout at inference; Cast and CastLike to the same type; Reshape, Expand, Flatten, Tile "
          "and "
          "reductions that keep the shape; Transpose, Slice, Gather, Pad, pooling, Split and Concat that keep every "
          "element in place; empty Concat inputs; `x + 0`, `x - 0`, `x * 1`, `x / 1` and `x ^ 1`; Where, And, Or and "
          "Xor that a constant decides; and initial states of recurrent layers that are all zeros. A constant that "
          "would widen the result stays, and so do `x * 0` and `x - x`, which are NaN for some x.",
      .example = R"(g (float[N,3] x) => (float[N,3] y) <float one = {1}> {
        scaled = Mul(x, one)
        same = Cast<to = 1>(scaled)
        y = Relu(same)
      })",
      .create = from_patterns({
          forwarding("identity", {Identity}, only_operand, 1),
          forwarding("single_operand", {Concat, Max, Mean, Min, Sum}, only_operand, 1),
          forwarding("inference_dropout", {Dropout}, inference_dropout),
          forwarding("same_type_cast", {Cast, CastLike}, same_type),
          forwarding("same_shape", operators_with(Trait::Reshapes, {Expand}), same_shape_result),
          // The other reductions also square, or take a magnitude or a logarithm.
          forwarding("unit_reduction", {ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum}, same_shape_result),
          forwarding("single_repeat", {Tile}, single_repeat),
          forwarding("identity_transpose", {Transpose}, identity_transpose),
          forwarding("full_slice", {Slice}, full_slice),
          forwarding("full_gather", {Gather}, full_gather),
          forwarding("zero_pad", {Pad}, zero_pad),
          forwarding("single_piece", {Split}, single_piece),
          forwarding("unit_pool", {AveragePool, MaxPool}, unit_pool),
          forwarding("neutral_operand", {Add, Sub, Mul, Div, Pow, And, Or, Xor}, neutral_operand),
          forwarding("deciding_operand", {And, Or}, deciding_operand),
          forwarding("repeated_operand", {And, Or, Max, Min}, repeated_operand),
          forwarding("decided_where", {Where}, decided_where),
          {"empty_concat_input", {Concat}, drop_empty_concat_inputs},
          {"zero_initial_state", {GRU, LSTM, RNN}, omit_zero_initial_state},
      }),
  };
}

}  // namespace onnxmill::passes
