// Before:  n = Neg(b)   y = Add(a, n)         n = Neg(x)   y = Mul(n, 2)
// After:   y = Sub(a, b)                      y = Mul(x, -2)
//
// Declines if the Neg has other readers, and for a constant that is an integer or is large and shared.

#include <algorithm>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/numbers.h"
#include "passes/pass.h"
#include "passes/simplify/runtime_fusions.h"
#include "passes/simplify/slicing.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// The longest vector of signs that is worth storing.
constexpr int64_t kMaxSigns = 512;

Value* absorb_negated_term(Node& sum, Rewriter& rewriter) {
  for (size_t side = 0; side < (sum.is(Op::Add) ? 2U : 1U); ++side) {
    const Node* negation = sole_producer(sum.input(1 - side), Op::Neg, rewriter);
    if (!negation) continue;
    const Op opposite = sum.is(Op::Add) ? Op::Sub : Op::Add;
    return rewriter.emit(opposite, {sum.input(side), negation->input(0)});
  }
  return nullptr;
}

/// Takes the sign of a product or quotient into its constant. Gives null if it has none that can take it.
Value* emit_with_negated_constant(const Node& product, const Operands& operands, Value* variable, Rewriter& rewriter) {
  const Tensor constant = *constant_of(operands.matched);
  const bool is_free = constant.byte_size() <= Tensor::kSmallBytes || operands.matched->only_user();
  const auto negated = is_free ? eval::apply(Op::Neg, {constant}) : std::nullopt;
  if (!negated) return rewriter.decline("the constant is large and shared");
  std::vector<Value*> inputs{variable, rewriter.constant(*negated, operands.matched->name)};
  if (operands.matched != product.input(1)) std::ranges::reverse(inputs);
  return rewriter.emit(product.op(), inputs);
}

Value* absorb_negated_factor(Node& product, Rewriter& rewriter) {
  const auto operands = either_input(product, is_floating_constant);
  const Node* negation = operands ? sole_producer(operands->other, Op::Neg, rewriter) : nullptr;
  return negation ? emit_with_negated_constant(product, *operands, negation->input(0), rewriter) : nullptr;
}

Value* emit_negation_of(const Node& node, Rewriter& rewriter) {
  if (node.is(Op::Sub)) return rewriter.emit(Op::Sub, {node.input(1), node.input(0)});
  if ((!node.is(Op::Mul) && !node.is(Op::Div))) return nullptr;
  if (ends_spelled_out_gelu(node, rewriter.target())) return rewriter.decline(kRuntimeFusesIt);
  const auto operands = either_input(node, is_floating_constant);
  return operands ? emit_with_negated_constant(node, *operands, operands->other, rewriter) : nullptr;
}

Value* absorb_negated_result(Node& negation, Rewriter& rewriter) {
  if (const Node* first = producer(negation.input(0), Op::Neg)) return first->input(0);
  const Node* source = sole_producer(negation.input(0));
  return source ? emit_negation_of(*source, rewriter) : nullptr;
}

/// For a Concat on the last axis that has negated inputs and no other reader: -1 or 1 for each position on that axis.
std::optional<Ints> signs_of(const Value* joined, Rewriter& rewriter) {
  const Node* concat = sole_producer(joined, Op::Concat);
  if (!concat || !same_axis(schema::int_attribute(*concat, "axis"), -1, rewriter.fact(joined))) return std::nullopt;
  Ints signs;
  for (const Value* part : concat->inputs()) {
    const auto length = rewriter.fact(part).size(-1);
    if (!length || *length > kMaxSigns - std::ssize(signs)) return std::nullopt;
    signs.insert(signs.end(), *length, sole_producer(part, Op::Neg) ? -1 : 1);
  }
  return std::ranges::contains(signs, -1) ? std::optional(signs) : std::nullopt;
}

/// Rotary embeddings multiply `Concat(-b, a)` by the same sines in every layer, so the sines can carry the signs.
bool move_signs_to_shared_factor(Node& first, Rewriter& rewriter) {
  const auto operands = either_input(first, [&](const Value* value) { return signs_of(value, rewriter).has_value(); });
  const ElementType type = operands ? rewriter.fact(operands->other).element : ElementType::Undefined;
  if (!is_floating(type) || is_dequantized(operands->other)) return false;
  const Ints signs = *signs_of(operands->matched, rewriter);

  std::vector<Use> products;
  for (const Use& use : operands->other->uses()) {
    const bool is_sibling = use.node->is(Op::Mul) && &use.node->graph() == &first.graph() && !is_protected(*use.node);
    if (is_sibling && signs_of(use.node->input(1 - use.slot), rewriter) == signs) products.push_back(use);
  }
  if (products.size() < 2) return rewriter.decline("no other product shares the factor and the signs");
  std::ranges::sort(products, [](const Use& a, const Use& b) { return a.node->precedes(*b.node); });

  rewriter.insert_before(*products.front().node);
  Value* factor = rewriter.emit(
      Op::Mul, {operands->other, rewriter.constant(tensor_of_ints(type, {std::ssize(signs)}, signs), "signs")});
  for (const auto [product, slot] : products) {
    const Node& concat = *product->input(1 - slot)->producer();
    std::vector<Value*> parts;
    for (Value* part : concat.inputs()) {
      const Node* negation = sole_producer(part, Op::Neg);
      parts.push_back(negation ? negation->input(0) : part);
    }
    rewriter.insert_before(*product);
    rewriter.set_inputs(*product,
                        {rewriter.emit(Op::Concat, parts, {{"axis", schema::int_attribute(concat, "axis")}}), factor});
  }
  return true;
}

}  // namespace

PassRecord absorb_negations() {
  using enum Op;
  return {
      .summary = "Moves a Neg into the sum, difference or factor beside it.",
      .details =
          "Adding a negation becomes Sub and the reverse, a negated difference swaps its operands, two Negs cancel, "
          "and "
          "a constant factor takes the sign. Where several Concats with negated inputs are multiplied by one tensor, "
          "as in rotary position embeddings, that tensor takes the signs once for all of them. Results are exact.",
      .example = R"(g (float[N] a, float[N] b) => (float[N] y) {
        negated = Neg(b)
        y = Add(a, negated)
      })",
      .create = from_patterns({
          {"negated_term", {Add, Sub}, absorb_negated_term},
          {"negated_factor", {Mul, Div}, absorb_negated_factor},
          {"negated_result", {Neg}, absorb_negated_result},
          {"negated_concat_inputs", {Mul}, move_signs_to_shared_factor},
      }),
  };
}

}  // namespace onnxmill::passes
