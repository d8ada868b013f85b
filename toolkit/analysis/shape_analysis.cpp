#include "analysis/shape_analysis.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <vector>

#include "analysis/constants.h"
#include "analysis/fact_table.h"
#include "analysis/inference.h"
#include "ir/walk.h"

namespace onnxmill {
namespace {

/// Each walk can use what the one before learned about the accepted inputs.
constexpr int kMaxFirstWalks = 6;
/// A function's body is walked once for each list of types that it is called with, up to this many.
constexpr size_t kMaxCallSignatures = 16;

constexpr uint32_t kNever = UINT32_MAX;

using ElementTypes = std::vector<ElementType>;

void apply_rules(Inference& inference) {
  const Node& node = inference.node;
  if (inference.outputs.empty()) return;
  if (const auto tensor = node.is(Op::Constant) ? constant_of(node.output()) : std::nullopt) {
    inference.output() = partial_fact_of(*tensor);
    return;
  }
  if (!node.has_references()) {
    const bool covered = infer_foreign(inference) || (node.opset() >= kOldestOpset && infer_standard(inference));
    if (!covered) infer_by_schema(inference);
  }
  infer_element_types(inference);
}

/// A declared shape is often stale, but a runtime refuses a model that declares a wrong element type.
void take_declared_element(const Value& value, PartialFact& found) {
  if (found.element != ElementType::Undefined || found.container || value.graph().function()) return;
  const Port* port = port_of(value);
  const Declaration* declared = port ? &port->declaration : value.hint.get();
  if (declared && declared->type.kind == Type::Kind::Tensor) found.element = declared->type.element;
}

}  // namespace

class ShapeAnalysis::State {
 public:
  State(const Model& model, std::vector<uint8_t>& stale) : model_(model), stale_(stale) {}

  const Model& model() const { return model_; }

  const Fact& fact(const Value* value) {
    if (!value) return nothing_;
    if (const Fact* known = table_.find(*value)) return *known;
    if (!std::exchange(started_, true)) walk_main_graph();
    infer_missing(*value);
    return *table_.find(*value);
  }

  void assume_like(const Value& value, const Value& original) {
    record(value, assumed_[&value] = PartialFact::of(fact(&original)));
  }

  void invalidate(const Node& node) {
    if (!started_) return;
    if (node.id() >= stale_.size()) stale_.resize(2 * model_.node_id_limit());
    stale_[node.id()] = 1;
    has_invalidated_ = true;
  }

  void apply_proven_input_sizes() {
    if (started_ && knows_input_sizes_better_) walk_main_graph();
  }

  bool take_invalidated() { return std::exchange(has_invalidated_, false); }

  bool refresh(const Node& node) {
    if (node.id() >= stale_.size() || stale_[node.id()] == 0) return false;
    for (const Value* value : read_by(node)) infer_missing(*value);
    return infer(node, /*overwrite=*/true);
  }

 private:
  // All of it at once, because any node may tell which inputs the model accepts.
  void walk_main_graph() {
    for (int walk = 0; walk <= kMaxFirstWalks && std::exchange(knows_input_sizes_better_, false); ++walk) {
      results_of_calls_.clear();
      for (const Port& port : model_.graph().inputs()) {
        if (table_.find(*port.value)) record(*port.value, table_.of_leaf(*port.value));
      }
      inferred_after_.resize(model_.node_id_limit(), kNever);
      for (const Node& node : model_.graph()) {
        // A node that was inferred after the last lesson can give something new only if its operands have changed.
        const bool is_current = std::exchange(inferred_after_[node.id()], lessons_) == lessons_;
        is_current && !node.has_subgraphs() && !node.is(Op::Unknown) ? refresh(node) : infer(node, /*overwrite=*/true);
        // The first lesson mostly comes in the first layer, and would change the facts of all the others.
        if (walk == 0 && knows_input_sizes_better_) break;
      }
      refresh_main_graph();
    }
  }

  void refresh_main_graph() {
    for (int walk = 1; walk < kMaxFirstWalks; ++walk) {
      bool changed = false;
      for (const Node& node : model_.graph()) changed |= refresh(node);
      if (!changed) break;
    }
  }

  using Values = absl::InlinedVector<const Value*, 8>;

  static Values read_by(const Node& node) {
    Values values;
    std::ranges::copy_if(node.inputs(), std::back_inserter(values), std::identity());
    if (node.has_subgraphs()) std::ranges::copy(captured_values(node), std::back_inserter(values));
    return values;
  }

  /// The node whose inference gives the value its fact; null for a leaf.
  static const Node* source_of(const Value& value) {
    return value.is_graph_input() ? value.graph().owner() : value.producer();
  }

  // With a stack of its own, as a chain of values may be as long as the graph.
  void infer_missing(const Value& wanted) {
    if (table_.find(wanted)) return;
    Values pending = {&wanted};
    while (!pending.empty()) {
      const Value& value = *pending.back();
      const Node* source = table_.find(value) ? nullptr : source_of(value);
      const size_t size_before = pending.size();
      if (source && !source->is_erased()) {
        for (const Value* operand : read_by(*source)) {
          if (!table_.find(*operand)) pending.push_back(operand);
        }
        if (pending.size() > size_before) continue;
        infer(*source, /*overwrite=*/false);
      }
      known_fact(&value);
      pending.pop_back();
    }
  }

  /// For a value that is a leaf or has been inferred.
  const Fact* known_fact(const Value* value) {
    if (!value) return &nothing_;
    if (const Fact* known = table_.find(*value)) return known;
    table_.record(*value, table_.of_leaf(*value));
    return table_.find(*value);
  }

  bool record(const Value& value, const PartialFact& found) {
    const bool had_fact = table_.find(value) != nullptr;
    if (!table_.record(value, found)) return false;
    if (!had_fact) return true;
    for (const Use& use : value.uses()) invalidate(*use.node);
    if (value.is_graph_output() && value.graph().owner()) invalidate(*value.graph().owner());
    return true;
  }

  /// Without `overwrite`, facts that exist stay as they are: a pattern may be holding them.
  bool infer(const Node& node, bool overwrite) {
    Inference inference{.node = node, .outputs = std::vector<PartialFact>(node.outputs().size())};
    inference.inputs.reserve(node.inputs().size());
    for (const Value* input : node.inputs()) inference.inputs.push_back(known_fact(input));
    if (const Function* callee = node.is(Op::Unknown) ? model_.callee(node) : nullptr) {
      infer_call(inference, *callee->body);
    } else if (node.has_subgraphs()) {
      infer_control_flow(inference, [&](const Graph& graph, const std::vector<PartialFact>& inputs) {
        return infer_subgraph(graph, inputs);
      });
    } else {
      apply_rules(inference);
    }
    if (node.id() < stale_.size() && overwrite) stale_[node.id()] = 0;
    learn_from(inference);

    bool changed = false;
    for (size_t index = 0; index < inference.outputs.size(); ++index) {
      const Value* output = node.output(index);
      if (!output || (!overwrite && table_.find(*output))) continue;
      if (node.is(Op::Unknown) && assumed_.contains(output)) inference.outputs[index] = assumed_.at(output);
      take_declared_element(*output, inference.outputs[index]);
      changed |= record(*output, inference.outputs[index]);
    }
    return changed;
  }

  std::vector<const Fact*> infer_subgraph(const Graph& graph, const std::vector<PartialFact>& inputs) {
    for (size_t index = 0; index < graph.inputs().size(); ++index) {
      PartialFact found = index < inputs.size() ? inputs[index] : PartialFact();
      take_declared_element(*graph.inputs()[index].value, found);
      record(*graph.inputs()[index].value, found);
    }
    for (const Node& node : graph) infer(node, /*overwrite=*/true);
    std::vector<const Fact*> outputs;
    for (const Port& port : graph.outputs()) outputs.push_back(known_fact(port.value));
    return outputs;
  }

  // Only element types cross a call. The facts inside a function hold for all its calls, so an input loses its type
  // when the first walk meets a call that gives another.
  void infer_call(Inference& inference, const Graph& body) {
    ElementTypes given;
    ElementTypes common;
    bool loses_type = false;
    for (const Port& port : body.inputs()) {
      const Fact* earlier = table_.find(*port.value);
      given.push_back(inference.input(given.size()).element);
      common.push_back(!earlier || earlier->element == given.back() ? given.back() : ElementType::Undefined);
      loses_type |= earlier && earlier->element != common.back();
    }
    auto& results = results_of_calls_[&body];
    const bool is_new = results.size() < kMaxCallSignatures && !results.contains(given);
    if (is_new) results.emplace(given, infer_body(body, given));
    if (is_new ? common != given : loses_type) infer_body(body, common);
    if (!results.contains(given)) return;
    for (auto [output, type] : std::views::zip(inference.outputs, results.at(given))) output.element = type;
  }

  ElementTypes infer_body(const Graph& body, const ElementTypes& inputs) {
    std::vector<PartialFact> found;
    for (const ElementType type : inputs) found.push_back({.element = type});
    return {std::from_range, infer_subgraph(body, found) | std::views::transform(&Fact::element)};
  }

  void learn_from(const Inference& inference) {
    const Node& node = inference.node;
    if (inference.wants_positive) waiting_.push_back(&node);
    // Only a node that runs for every input tells which inputs are accepted.
    if (&node.graph() != &model_.graph() || !node.is_used()) return;
    for (const auto& [a, b] : inference.equal) {
      if (!assume_equal(a, b)) continue;
      knows_input_sizes_better_ = true;
      ++lessons_;
    }
    bool learned = false;
    for (const Dim dim : inference.positive) learned |= assume_positive(dim);
    if (!learned) return;
    ++lessons_;
    for (const Node* waiting : std::exchange(waiting_, {})) invalidate(*waiting);
  }

  const Model& model_;
  std::vector<uint8_t>& stale_;
  const Fact nothing_;
  FactTable table_;
  std::map<const Graph*, std::map<ElementTypes, ElementTypes>> results_of_calls_;  ///< By body and types of operands.
  std::map<const Value*, PartialFact> assumed_;
  bool started_ = false;
  bool knows_input_sizes_better_ = true;  ///< Than the facts that are recorded.
  uint32_t lessons_ = 0;                  ///< How often something was learned about the accepted inputs.
  std::vector<uint32_t> inferred_after_;  ///< By node: that count when a walk last inferred it.
  bool has_invalidated_ = false;
  std::vector<const Node*> waiting_;  ///< Would be sharper if more dimensions were known to be positive.
};

ShapeAnalysis::ShapeAnalysis(const Model& model) : state_(std::make_unique<State>(model, stale_)) {}
ShapeAnalysis::~ShapeAnalysis() = default;

const Fact& ShapeAnalysis::fact(const Value* value) { return state_->fact(value); }
void ShapeAnalysis::assume_like(const Value& value, const Value& original) { state_->assume_like(value, original); }
void ShapeAnalysis::invalidate(const Node& node) { state_->invalidate(node); }
bool ShapeAnalysis::take_invalidated() { return state_->take_invalidated(); }
void ShapeAnalysis::apply_proven_input_sizes() { state_->apply_proven_input_sizes(); }
bool ShapeAnalysis::refresh(const Node& node) { return state_->refresh(node); }

void ShapeAnalysis::reset() {
  stale_.clear();
  state_ = std::make_unique<State>(state_->model(), stale_);
}

}  // namespace onnxmill
