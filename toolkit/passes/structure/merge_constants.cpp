// Before:  <float a = {2}, float b = {2}>   y = Mul(x, a)   z = Add(y, b)
// After:   <float a = {2}>                  y = Mul(x, a)   z = Add(y, a)
//
// Declines for defaults that the caller may override, and for constants that are kept or are outputs of their graph.

#include <map>
#include <unordered_map>
#include <utility>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "passes/pass.h"
#include "rewrite/match.h"
#include "support/error.h"
#include "support/hash.h"

namespace onnxmill::passes {
namespace {

/// Sampling a derived weight means computing all of it. Its sources are merged before it is derived.
constexpr uint64_t kMaxRecipeBytes = uint64_t{64} << 10;

struct Constant {
  Value* value;
  Tensor tensor;
};

using Constants = std::vector<Constant>;

/// The main graph or the function body that `graph` is nested in.
Graph& outermost(Graph& graph) { return graph.function() ? *graph.function()->body : graph.model().graph(); }

bool is_mergeable(const Value& value) {
  if (value.uses().empty() || value.is_graph_output() || value.kept) return false;
  return !value.producer() || !is_protected(*value.producer());
}

/// Groups the constants by what takes no reading: where they could be shared, type and dimensions.
std::vector<Constants> group_by_outline(const Model& model) {
  std::vector<Constants> groups;
  std::map<std::pair<const Graph*, uint64_t>, size_t> indices;
  const auto add = [&](Value& value) {
    auto tensor = is_mergeable(value) ? constant_of(&value) : std::nullopt;
    if (!tensor || (tensor->is_recipe() && tensor->byte_size() > kMaxRecipeBytes)) return;
    // Shape inference reads axes and targets only if they lie in the graph that uses them.
    const Graph& scope = tensor->byte_size() <= Tensor::kSmallBytes ? value.graph() : outermost(value.graph());
    const uint64_t outline = Hasher().add(tensor->type()).add(std::as_bytes(std::span(tensor->dims()))).digest();
    const auto [entry, is_new] = indices.try_emplace({&scope, outline}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back({&value, std::move(*tensor)});
  };
  for (Graph* graph : all_graphs(model)) {
    for (Value* value : graph->initializers()) add(*value);
    for (const Node& node : *graph) {
      if (node.is(Op::Constant)) add(*node.output());
    }
  }
  return groups;
}

uint64_t full_hash(const Tensor& tensor) {
  Hasher hasher;
  for (const std::string& text : tensor.strings()) hasher.add(text);
  return hasher.add(tensor.bytes()).digest();
}

bool serves_all_uses(const Value& original, const Value& copy) {
  if (&original.graph() == &copy.graph()) return true;  // They are met in order.
  return std::ranges::all_of(copy.uses(), [&](const Use& use) { return is_available_at(original, *use.node); });
}

void merge(Constant& original, const Constant& copy, Rewriter& rewriter) {
  if (!serves_all_uses(*original.value, *copy.value)) {
    rewriter.insert_at_start(outermost(copy.value->graph()));
    Value* shared = rewriter.constant(original.tensor, original.value->name);
    rewriter.replace(original.value, shared);
    original.value = shared;
  }
  rewriter.replace(copy.value, original.value);
}

void merge_group(Constants& group, PassContext& context) {
  // A weight is read in full only if a sample fails to tell it from another.
  std::unordered_map<uint64_t, Constant*> by_sample;
  std::unordered_map<uint64_t, Constant*> by_contents;
  for (Constant& constant : group) {
    throw_if_stopped(context.stop());
    Constant* original = by_sample.try_emplace(constant.tensor.quick_hash(), &constant).first->second;
    if (original != &constant && !original->tensor.identical_to(constant.tensor)) {
      original = by_contents.try_emplace(full_hash(constant.tensor), &constant).first->second;
      if (original != &constant && !original->tensor.identical_to(constant.tensor)) continue;
    }
    if (original == &constant) continue;
    merge(*original, constant, context.rewriter());
    context.count_changes();
  }
}

void merge_all(PassContext& context) {
  for (Constants& group : group_by_outline(context.model())) {
    if (group.size() > 1) merge_group(group, context);
  }
  context.rewriter().sweep();
}

}  // namespace

PassRecord merge_constants() {
  return {
      .name = "merge_constants",
      .summary = "Stores equal constants once.",
      .details =
          "Constants are equal if type, shape and every bit are. A weight is read only when a short sample of it "
          "matches another's. Equal weights in different subgraphs, such as the two branches of a merged decoder, move "
          "to the outermost graph; constants of up to 1 KiB stay in the graph that reads them. Initializers that are "
          "also inputs are left alone.",
      .example = R"(g (float[N,2] x) => (float[N,2] y) <float[2] scale = {2, 3}, float[2] shift = {2, 3}> {
        scaled = Mul(x, scale)
        y = Add(scaled, shift)
      })",
      .create = [](const Options&) { return merge_all; },
  };
}

}  // namespace onnxmill::passes
