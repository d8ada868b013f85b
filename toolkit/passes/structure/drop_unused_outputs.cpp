// Before:  y, indices = MaxPool(x)      a, b = If(c) <...>       where nothing reads indices or b
// After:   y = MaxPool(x)               a = If(c) <...>          and the branches no longer compute b
//
// Loop and Scan also lose the carried values that no live result depends on. Declines where the outputs are part of
// the operator's meaning, as for Split and BatchNormalization, and if something in a subgraph is kept.

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/walk.h"
#include "passes/pass.h"
#include "passes/structure/subgraphs.h"
#include "rewrite/match.h"
#include "schema/attributes.h"
#include "schema/signature.h"

namespace onnxmill::passes {
namespace {

bool is_used(const Value* value) { return value && value->is_used(); }

size_t first_dispensable_output(Op op) {
  if (op == Op::GRU || op == Op::LSTM || op == Op::RNN) return 0;
  return op == Op::Attention ? 3 : 1;  // Attention must give back the cache that it is given.
}

bool omit_optional_outputs(Node& node, Rewriter& rewriter) {
  // Without its indices, the runtime merges a Pad into a MaxPool, and may then reject the padding.
  if (node.is(Op::MaxPool) && node.output(1) && producer(node.input(0), Op::Pad) &&
      rewriter.target().has(Quirk::WindowsNeedData)) {
    return rewriter.decline("the indices keep the runtime from merging the Pad");
  }
  bool changed = false;
  for (size_t i = first_dispensable_output(node.op()); i < node.outputs().size(); ++i) {
    if (!node.output(i) || node.output(i)->is_used()) continue;
    rewriter.omit_output(node, i);
    changed = true;
  }
  return changed;
}

/// How the ports of If, Loop or Scan line up. Output `k` of the node is output `first_result + k` of a body. If `k` is
/// below `carried`, it also comes in as input `first_carried + k` of both.
struct Wiring {
  size_t carried = 0;
  size_t first_carried = 0;
  size_t first_result = 0;
};

std::optional<Wiring> wiring_of(const Node& node) {
  const auto inputs = std::ssize(node.inputs());
  int64_t carried = 0;
  if (node.is(Op::Loop)) carried = inputs - 2;
  if (node.is(Op::Scan))
    carried = inputs - std::clamp<int64_t>(schema::int_attribute(node, "num_scan_inputs"), 0, inputs);
  if (carried < 0 || carried > std::ssize(node.outputs())) return std::nullopt;
  const size_t loop = node.is(Op::Loop) ? 1 : 0;
  const Wiring wiring{.carried = static_cast<size_t>(carried), .first_carried = 2 * loop, .first_result = loop};
  for (const Graph* body : node.subgraphs()) {
    if (std::ssize(body->inputs()) != (node.is(Op::If) ? 0 : inputs)) return std::nullopt;
    if (body->outputs().size() != wiring.first_result + node.outputs().size()) return std::nullopt;
  }
  return wiring;
}

/// Clears the mark of each carried value that the loop's condition or an unmarked result depends on.
void spare_needed_state(const Graph& body, const Wiring& wiring, std::vector<bool>& dead) {
  std::unordered_map<const Value*, size_t> carried;
  for (size_t k = 0; k < wiring.carried; ++k) carried[body.inputs()[wiring.first_carried + k].value] = k;
  std::vector<Value*> pending;
  for (size_t i = 0; i < body.outputs().size(); ++i) {
    if (i < wiring.first_result || !dead[i - wiring.first_result]) pending.push_back(body.outputs()[i].value);
  }
  std::unordered_set<const void*> reached;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || &value->graph() != &body || !reached.insert(value).second) continue;
    if (const auto found = carried.find(value); found != carried.end()) {
      dead[found->second] = false;
      pending.push_back(body.outputs()[wiring.first_result + found->second].value);
    } else if (const Node* source = value->producer(); source && reached.insert(source).second) {
      pending.append_range(source->inputs());
      pending.append_range(captured_values(*source));
    }
  }
}

/// `offset` clear marks, then the first `count` of `marks`.
std::vector<bool> shifted(const std::vector<bool>& marks, size_t count, size_t offset) {
  std::vector<bool> result(offset + count);
  for (size_t k = 0; k < count; ++k) result[offset + k] = marks[k];
  return result;
}

/// Nothing if it lists only what is dead.
std::optional<Attribute> without_dead(const Attribute& attribute, const Wiring& wiring, const std::vector<bool>& dead,
                                      Rewriter& rewriter) {
  if (Graph* const* body = attribute.get<Graph*>()) {
    Graph& copy = rewriter.copy_subgraph(**body);
    Rewriter::remove_ports(copy, shifted(dead, wiring.carried, wiring.first_carried),
                           shifted(dead, dead.size(), wiring.first_result));
    return Attribute(attribute.name, &copy);
  }
  const Ints* entries = attribute.get<Ints>();
  if (!entries || !attribute.name.starts_with("scan_output_")) return attribute;
  Ints live;
  for (size_t k = 0; k < entries->size(); ++k) {
    if (wiring.carried + k >= dead.size() || !dead[wiring.carried + k]) live.push_back((*entries)[k]);
  }
  return live.empty() ? std::nullopt : std::optional(Attribute(attribute.name, std::move(live)));
}

bool drop_dead_results(Node& node, Rewriter& rewriter) {
  if (std::ranges::all_of(node.outputs(), is_used)) return false;
  const auto wiring = wiring_of(node);
  if (!wiring) return rewriter.decline(kBodyMisfits);
  std::vector<bool> dead;
  for (const Value* output : node.outputs()) dead.push_back(!is_used(output));
  if (wiring->carried > 0) spare_needed_state(*node.subgraph("body"), *wiring, dead);
  const auto live_count = static_cast<size_t>(std::ranges::count(dead, false));
  if (live_count == dead.size()) return rewriter.decline("the unused results are state that the loop needs");
  if (holds_anything_kept(node)) return rewriter.decline(kHoldsKept);

  std::vector<Value*> inputs;
  const std::vector<bool> dead_inputs = shifted(dead, wiring->carried, wiring->first_carried);
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (i >= dead_inputs.size() || !dead_inputs[i]) inputs.push_back(node.input(i));
  }
  if (inputs.size() < schema::signature(node)->min_inputs)
    return rewriter.decline("at this opset the node needs more inputs than would be left");

  std::vector<Attribute> attributes;
  for (const Attribute& attribute : node.attributes()) {
    if (auto trimmed = without_dead(attribute, *wiring, dead, rewriter)) attributes.push_back(std::move(*trimmed));
  }
  const auto live = emit_control_flow(node.op(), inputs, std::move(attributes), live_count, rewriter);
  std::vector<Value*> results(dead.size());
  for (size_t k = 0, next = 0; k < dead.size(); ++k) results[k] = dead[k] ? nullptr : live[next++];
  rewriter.replace_outputs(node, results);
  return true;
}

}  // namespace

PassRecord drop_unused_outputs() {
  using enum Op;
  return {
      .summary = "Stops nodes from computing outputs that nothing reads.",
      .details =
          "Covers the optional outputs of Attention, Dropout, GRU, LSTM, LayerNormalization, MaxPool, RNN, "
          "SoftmaxCrossEntropyLoss and Unique. If, Loop and Scan lose their unused results, the carried values that "
          "only those needed, and the nodes that computed them.",
      .example = R"(g (float[N,1,4] x) => (float[N,1,3] y) {
        y, indices = MaxPool<kernel_shape = [2]>(x)
      })",
      .create = from_patterns({
          {"unused_optional_output",
           {Attention, Dropout, GRU, LSTM, LayerNormalization, MaxPool, RNN, SoftmaxCrossEntropyLoss, Unique},
           omit_optional_outputs},
          {"unused_subgraph_result", {If, Loop, Scan}, drop_dead_results, 9},
      }),
  };
}

}  // namespace onnxmill::passes
