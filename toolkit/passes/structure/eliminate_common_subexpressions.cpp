// Before:  a = Relu(x)   b = Relu(x)   y = Mul(a, b)
// After:   a = Relu(x)   y = Mul(a, a)
//
// Declines for nodes that are random, not understood or hold subgraphs, and for quantized groups. Large constants are
// equal only if they are one value; merge_constants sees to that.

#include <absl/container/inlined_vector.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

#include "analysis/constants.h"
#include "analysis/purity.h"
#include "ir/walk.h"
#include "passes/pass.h"
#include "rewrite/identity.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"
#include "schema/signature.h"
#include "support/error.h"
#include "support/hash.h"

namespace onnxmill::passes {
namespace {

bool is_commutative(const Node& node) { return has(node, Trait::Commutes) && node.opset() >= 7; }

bool is_candidate(const Node& node, Rewriter& rewriter) {
  if (node.is(Op::Constant) || node.is(Op::Identity) || node.has_subgraphs()) return false;
  if (is_protected(node)) return rewriter.decline("the node is kept, or takes an attribute from its function's caller");
  if (!is_pure(node)) return rewriter.decline("the operator is random or unknown");
  if (is_quantize(node) || is_dequantize(node) || feeds_quantize(node)) return rewriter.decline(kQuantizedGroup);
  return true;
}

std::optional<Tensor> small_constant(const Value* value) {
  auto tensor = constant_of(value);
  return tensor && tensor->byte_size() <= Tensor::kSmallBytes ? tensor : std::nullopt;
}

uint64_t key_of_operand(const Value* value) {
  if (!value) return UINT64_MAX;
  const auto tensor = small_constant(value);
  return tensor ? tensor->quick_hash() : value->id();
}

bool same_operand(const Value* a, const Value* b) {
  if (a == b) return true;
  const auto first = small_constant(a);
  const auto second = small_constant(b);
  return first && second && first->identical_to(*second);
}

bool is_default(const Node& node, const Attribute& attribute) {
  const schema::Signature* signature = schema::signature(node);
  const schema::AttributeSpec* spec = signature ? signature->attribute(attribute.name) : nullptr;
  return spec && same_value(attribute, spec->default_value);
}

uint64_t hash_of_attribute(const Attribute& attribute) {
  Hasher hasher;
  hasher.add(attribute.name);
  if (const auto* number = attribute.get<int64_t>()) hasher.add(*number);
  if (const auto* number = attribute.get<float>()) hasher.add(*number);
  if (const auto* text = attribute.get<std::string>()) hasher.add(*text);
  if (const auto* numbers = attribute.get<Ints>()) hasher.add(std::as_bytes(std::span(*numbers)));
  if (const auto* numbers = attribute.get<std::vector<float>>()) hasher.add(std::as_bytes(std::span(*numbers)));
  if (const auto* tensor = attribute.get<Tensor>()) hasher.add(tensor->quick_hash());
  return hasher.digest();
}

uint64_t hash_of_computation(const Node& node) {
  absl::InlinedVector<uint64_t, 12> words;
  for (const Value* input : node.inputs()) words.push_back(key_of_operand(input));
  if (is_commutative(node)) std::ranges::sort(words);
  uint64_t attributes = 0;  // A sum, as they may come in any order.
  for (const Attribute& attribute : node.attributes()) {
    if (!is_default(node, attribute)) attributes += hash_of_attribute(attribute);
  }
  words.push_back(attributes + std::to_underlying(node.op()));
  for (const Value* output : node.outputs()) words.push_back(output ? 1 : 0);
  return Hasher().add(std::as_bytes(std::span(words))).digest();
}

bool has_attributes_of(const Node& node, const Node& other) {
  return std::ranges::all_of(other.attributes(), [&](const Attribute& attribute) {
    const Attribute* own = schema::effective_attribute(node, attribute.name);
    return own && same_value(*own, attribute);
  });
}

bool same_computation(const Node& a, const Node& b) {
  if (a.op() != b.op() || !has_attributes_of(a, b) || !has_attributes_of(b, a)) return false;
  // The number of outputs is part of the meaning of Split, for one.
  if (!std::ranges::equal(a.outputs(), b.outputs(), [](const Value* x, const Value* y) { return !x == !y; })) {
    return false;
  }
  return std::ranges::equal(a.inputs(), b.inputs(), same_operand) ||
         (is_commutative(a) && same_operand(a.input(0), b.input(1)) && same_operand(a.input(1), b.input(0)));
}

bool can_stand_in(const Node& earlier, const Node& node, Rewriter& rewriter) {
  if (!same_computation(earlier, node)) return false;
  size_t identities = 0;
  for (const Value* output : earlier.outputs()) {
    if (!output) continue;
    if (!is_available_at(*output, node)) return rewriter.decline("its twin is in another scope");
    const Value& replaced = *node.output(output->output_index());
    if (!Rewriter::needs_identity(replaced, *output)) continue;
    if (!identity_can_give(replaced)) return rewriter.decline(kLacksIdentity);
    ++identities;
  }
  return identities <= 1 || rewriter.decline("more Identity nodes would come than nodes go");
}

// One walk in order is enough: by the time a node is reached, its operands have been merged.
void eliminate(PassContext& context) {
  Rewriter& rewriter = context.rewriter();
  boost::unordered_flat_map<uint64_t, Node*> seen(context.model().graph().node_count());
  for_each_node(context.model(), [&](Node& node) {
    throw_if_stopped(context.stop());
    rewriter.insert_before(node);
    if (!is_candidate(node, rewriter)) return;
    Node*& earlier = seen[hash_of_computation(node)];
    if (!earlier || !can_stand_in(*earlier, node, rewriter)) {
      earlier = &node;  // The scope of an earlier one has ended for good.
      return;
    }
    rewriter.replace_outputs(node, earlier->outputs());
    rewriter.erase_if_unused(node);
    context.count_changes();
  });
  rewriter.sweep();
}

}  // namespace

PassRecord eliminate_common_subexpressions() {
  return {
      .summary = "Merges nodes that compute the same result.",
      .details =
          "Two nodes are merged if they apply the same operator to the same operands with the same attributes, "
          "defaults included. Small constants compare by value, and the operands of a commutative operator may be "
          "swapped. A subgraph reuses what its enclosing graphs have computed. Random operators, custom operators and "
          "Quantize/Dequantize groups are left alone.",
      .example = R"(g (float[N] a, float[N] b) => (float[N] y) {
        sum = Add(a, b)
        again = Add(b, a)
        y = Mul(sum, again)
      })",
      .create = [](const Options&) { return eliminate; },
  };
}

}  // namespace onnxmill::passes
