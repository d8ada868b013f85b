// Before:  <float a = {2}, float b = {2}>   y = Mul(x, a)   z = Add(y, b)
// After:   <float a = {2}>                  y = Mul(x, a)   z = Add(y, a)
//
// Declines for defaults that the caller may override, for constants that are kept or are outputs of their graph, and
// for the quantized weight of a matrix product.

#include <boost/unordered/unordered_flat_map.hpp>

#include <utility>

#include "analysis/constants.h"
#include "ir/pieces.h"
#include "ir/walk.h"
#include "passes/pass.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "support/error.h"

namespace onnxmill::passes {
namespace {

/// Sampling a derived weight may mean computing all of it. Its sources are merged before it is derived.
constexpr uint64_t kMaxRecipeBytes = uint64_t{64} << 10;

struct Constant {
  Value* value;
  const Graph* scope;  ///< Where it may be shared.
  Tensor tensor;
};

using Constants = std::vector<Constant>;

/// The main graph or the function body that `graph` is nested in.
Graph& outermost(Graph& graph) { return graph.function() ? *graph.function()->body : graph.model().graph(); }

bool is_mergeable(const Value& value, Rewriter& rewriter) {
  if (value.is_graph_output()) return rewriter.decline("the constant is an output");
  if (value.kept || (value.producer() && is_protected(*value.producer())))
    return rewriter.decline("the constant is kept");
  if (value.is_graph_input()) return rewriter.decline("the caller may override the default");
  if (is_quantized_factor(value))
    return rewriter.decline("a runtime fuses a quantized weight only if it has one reader");
  return !value.uses().empty();
}

/// The constants that could be shared, in the order of the model.
Constants mergeable_constants(Rewriter& rewriter) {
  Constants constants;
  const auto add = [&](Value& value) {
    auto tensor = is_mergeable(value, rewriter) ? constant_of(&value) : std::nullopt;
    if (!tensor || (tensor->is_recipe() && tensor->byte_size() > kMaxRecipeBytes)) return;
    // Shape inference reads axes and targets only if they lie in the graph that uses them.
    const Graph& scope = tensor->byte_size() <= Tensor::kSmallBytes ? value.graph() : outermost(value.graph());
    constants.push_back({&value, &scope, std::move(*tensor)});
  };
  for (Graph* graph : all_graphs(rewriter.model())) {
    rewriter.insert_at_start(*graph);
    for (Value* value : graph->initializers()) add(*value);
    if (!graph->model().outline().contains(Op::Constant)) continue;
    for (const Node& node : *graph) {
      if (node.is(Op::Constant)) add(*node.output());
    }
  }
  return constants;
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

void merge_all(PassContext& context) {
  Constants constants = mergeable_constants(context.rewriter());
  using FirstByHash = boost::unordered_flat_map<std::pair<const Graph*, uint64_t>, Constant*>;
  FirstByHash by_sample(2 * constants.size());
  FirstByHash by_contents;
  for (Constant& constant : constants) {
    throw_if_stopped(context.stop());
    Constant* original = by_sample.try_emplace({constant.scope, constant.tensor.quick_hash()}, &constant).first->second;
    // A weight is read in full only if a sample fails to tell it from another.
    if (original != &constant && !original->tensor.identical_to(constant.tensor)) {
      original = by_contents.try_emplace({constant.scope, full_hash(constant.tensor)}, &constant).first->second;
      if (original != &constant && !original->tensor.identical_to(constant.tensor)) continue;
    }
    if (original == &constant) continue;
    merge(*original, constant, context.rewriter());
    context.count_changes();
  }
  context.rewriter().sweep();
}

}  // namespace

PassRecord merge_constants() {
  return {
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
