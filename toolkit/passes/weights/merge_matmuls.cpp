// Before: q = MatMul(x, Wq) + Bq;  k = MatMul(x, Wk) + Bk;  v = MatMul(x, Wv) + Bv
// After:  q, k, v = Split(MatMul(x, [Wq Wk Wv]) + [Bq Bk Bv])
//
// Likewise for Gemm. Declines where no node would be saved, for weights that are large and shared or together huge, and
// in quantized groups.

#include <algorithm>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/numbers.h"
#include "passes/pass.h"
#include "passes/weights/gemm.h"
#include "passes/weights/weight.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

/// Parts that cannot be read in pieces are all in memory while the merged weight is written.
constexpr uint64_t kMaxMergedBytes = uint64_t{1} << 28;
/// From this many elements on, the call that merging saves counts for less than the copy that the Split makes.
constexpr int64_t kLargeWeight = int64_t{1} << 16;
/// Keeps the search for siblings short.
constexpr size_t kMaxUses = 256;

struct Projection {
  Node* product;
  Value* result;  ///< After the bias.
  Tensor weight;
  bool is_transposed;
  std::optional<Tensor> bias;

  int64_t width() const { return weight.dims()[is_transposed ? 0 : 1]; }
  int64_t depth() const { return weight.dims()[is_transposed ? 1 : 0]; }
  size_t node_count() const { return result == product->output() ? 1 : 2; }
};

std::optional<Tensor> bias_of(const Value* value, int64_t width) {
  auto bias = constant_of(value);
  return bias && bias->dims() == Ints{width} ? bias : std::nullopt;
}

std::optional<Projection> match_projection(Node& node) {
  if (!node.is(Op::MatMul) && !(node.is(Op::Gemm) && is_plain_gemm(node))) return std::nullopt;
  const auto weight = replaceable_weight(node.input(1));
  if (!weight || weight->rank() != 2 || is_protected(node) || in_quantized_group(node)) return std::nullopt;
  Projection found{&node, node.output(), *weight, schema::int_attribute(node, "transB") != 0, std::nullopt};
  if (node.input(2)) {
    found.bias = bias_of(node.input(2), found.width());
    return found.bias ? std::optional(found) : std::nullopt;
  }
  const Node* add = node.output()->only_user();
  if (add && add->is(Op::Add) && !is_protected(*add) && &add->graph() == &node.graph()) {
    found.bias = bias_of(add->input(add->input(0) == node.output() ? 1 : 0), found.width());
    if (found.bias) found.result = add->output();
  }
  return found;
}

/// The projections of the same input in the same graph, in its order.
std::vector<Projection> siblings_of(const Projection& root) {
  std::vector<Node*> users;
  for (const Use& use : root.product->input(0)->uses()) {
    if (use.slot == 0 && &use.node->graph() == &root.product->graph()) users.push_back(use.node);
  }
  std::ranges::sort(users, [](const Node* a, const Node* b) { return a->precedes(*b); });
  std::vector<Projection> siblings;
  uint64_t bytes = 0;
  for (Node* user : users) {
    auto found = match_projection(*user);
    if (!found || found->depth() != root.depth() || bytes + found->weight.byte_size() > kMaxMergedBytes) continue;
    bytes += found->weight.byte_size();
    siblings.push_back(std::move(*found));
  }
  return siblings;
}

std::optional<Tensor> merged_weight(const std::vector<Projection>& siblings) {
  std::vector<Tensor> parts;
  for (const Projection& sibling : siblings) {
    const auto part = sibling.is_transposed ? transpose_weight(sibling.weight) : sibling.weight;
    if (!part) return std::nullopt;
    parts.push_back(*part);
  }
  return eval::apply(Op::Concat, parts, {{"axis", int64_t{1}}});
}

std::optional<Tensor> merged_bias(const std::vector<Projection>& siblings) {
  std::vector<Tensor> parts;
  for (const Projection& sibling : siblings) {
    const std::vector<double> zeros(sibling.width());
    parts.push_back(sibling.bias.value_or(tensor_of_doubles(sibling.weight.type(), {sibling.width()}, zeros)));
  }
  return eval::apply(Op::Concat, parts, {{"axis", int64_t{0}}});
}

bool merge(Node& node, Rewriter& rewriter) {
  Value* x = node.input(0);
  const auto root = x->uses().size() > 1 && x->uses().size() <= kMaxUses ? match_projection(node) : std::nullopt;
  // Split takes a negative axis only from opset 11 on.
  const int64_t rank = is_gemm_of_matrices(node) ? 2 : rewriter.fact(x).rank().value_or(0);
  if (is_dequantized(x)) return rewriter.decline(kQuantizedGroup);
  if (!root) return false;
  if (root->weight.count() >= kLargeWeight && rewriter.target().has(Quirk::PrefersSeparateProducts))
    return rewriter.decline("the target runs large products faster apart");
  if (rank == 0 && node.opset() < 11) return rewriter.decline("the rank is unknown");

  const std::vector<Projection> siblings = siblings_of(*root);
  bool has_bias = false;
  size_t nodes = 0;
  Ints widths;
  for (const Projection& sibling : siblings) {
    has_bias |= sibling.bias.has_value();
    // On a matrix, the product and its bias are one Gemm either way.
    nodes += rank == 2 ? 1 : sibling.node_count();
    widths.push_back(sibling.width());
  }
  if (nodes <= (has_bias && rank != 2 ? 3 : 2))
    return rewriter.decline("too few products with a weight of their own read the input to save a node");
  const auto weight = merged_weight(siblings);
  const auto bias = has_bias ? merged_bias(siblings) : std::nullopt;
  if (!weight || (has_bias && !bias)) return false;

  Node& first = *siblings.front().product;
  rewriter.insert_before(first);
  const std::string name = first.input(1)->name + "_merged";
  Value* all = rewriter.constant(*weight, name);
  if (bias && rank == 2) {
    all = rewriter.emit(Op::Gemm, {x, all, rewriter.constant(*bias, name + "_bias")});
  } else {
    all = rewriter.emit(Op::MatMul, {x, all});
    if (bias) all = rewriter.emit(Op::Add, {all, rewriter.constant(*bias, name + "_bias")});
  }
  const Node& split = rewriter.emit_with(Op::Split, all, {{"split", widths}}, {{"axis", rank - 1}}, widths.size());
  for (size_t index = 0; index < siblings.size(); ++index)
    rewriter.replace(siblings[index].result, split.output(index));
  return true;
}

}  // namespace

PassRecord merge_matmuls() {
  return {
      .summary = "Merges matrix products of one input into one product and a Split.",
      .details =
          "The usual case is the query, key and value of attention. Each must be a MatMul or Gemm with a constant "
          "weight; constant biases are merged too. Two products without biases stay, as nothing would be saved.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[N,2] x) => (float[N,1] q, float[N,1] k, float[N,1] v)
        <float[2,1] wq = {1, 2}, float[2,1] wk = {3, 4}, float[2,1] wv = {5, 6}> {
          q = MatMul(x, wq)
          k = MatMul(x, wk)
          v = MatMul(x, wv)
        })",
      .create = from_patterns({{"merge_sibling_matmuls", {Op::MatMul, Op::Gemm}, merge}}),
  };
}

}  // namespace onnxmill::passes
