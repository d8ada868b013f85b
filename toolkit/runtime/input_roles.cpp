#include "runtime/input_roles.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "runtime/ports.h"
#include "schema/attributes.h"
#include "support/text.h"

namespace onnxmill::runtime {
namespace {

/// The uses of a value, and of whatever holds copies of its elements.
std::vector<Use> uses_of_elements(const Value* start) {
  std::vector<Use> uses;
  std::vector<const Value*> pending{start};
  std::unordered_set<const Value*> seen;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || !seen.insert(value).second) continue;
    for (const Use& use : value->uses()) {
      const bool is_data = use.slot == 0 || use.node->is(Op::Concat);
      if (is_data && (has(*use.node, Trait::MovesData) || use.node->is(Op::Cast))) {
        pending.append_range(use.node->outputs());
      } else {
        uses.push_back(use);
      }
    }
  }
  return uses;
}

/// The size of an axis of a table of weights.
std::optional<int64_t> table_size(const Value* table, int64_t axis) {
  const Node* producer = table ? table->producer() : nullptr;
  if (producer && (has(*producer, Trait::Quantizes) || producer->is(Op::Cast))) table = producer->input(0);
  const auto weights = stored_in(table);
  if (!weights) return std::nullopt;
  if (axis < 0) axis += weights->rank();
  return axis >= 0 && axis < weights->rank() ? std::optional(weights->dims()[axis]) : std::nullopt;
}

/// How many entries an operand chooses from, if it is an index.
std::optional<int64_t> choice_count(const Use& use) {
  const Node& node = *use.node;
  switch (node.op()) {
    case Op::Gather: return table_size(node.input(0), schema::int_attribute(node, "axis"));
    case Op::OrtGatherBlockQuantized: return table_size(node.input(0), schema::int_attribute(node, "gather_axis"));
    case Op::OrtEmbedLayerNormalization:
      return use.slot < 2 ? table_size(node.input(use.slot == 0 ? 2 : 4), 0) : std::nullopt;
    case Op::OneHot:
      return single_number(node.input(1)).transform([](double depth) { return static_cast<int64_t>(depth); });
    case Op::Equal: {
      // A one-hot encoding that is spelled out compares with 0, 1, 2 and so on.
      const Ints classes = constant_ints(node.input(use.slot == 0 ? 1 : 0)).value_or(Ints());
      const bool counts_up = std::ranges::equal(classes, std::views::iota(int64_t{0}, std::ssize(classes)));
      return classes.size() > 2 && counts_up ? std::optional(std::ssize(classes)) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

bool adds_to_scores(const Use& use) {
  if (use.node->is(Op::Attention)) return use.slot == 3;
  const auto is_softmax = [](const Use& next) { return next.node->is(Op::Softmax); };
  return use.node->is(Op::Add) && std::ranges::any_of(uses_of_elements(use.node->output()), is_softmax);
}

/// The operands whose values set the size of a node's result, or the number of its turns.
std::span<Value* const> work_operands(const Node& node) {
  const std::span<Value* const> inputs = node.inputs();
  switch (node.op()) {
    case Op::Range:
    case Op::ConstantOfShape: return inputs;
    case Op::Loop: return inputs.first(std::min<size_t>(inputs.size(), 2));
    case Op::Expand:
    case Op::Tile:
    case Op::Resize:
    case Op::Upsample: return inputs.subspan(std::min<size_t>(inputs.size(), 1));
    default: return {};
  }
}

std::unordered_set<const Value*> values_that_steer_work(const Graph& graph) {
  std::vector<const Value*> pending;
  for_each_node(graph, [&](const Node& node) { pending.append_range(work_operands(node)); });
  std::unordered_set<const Value*> steering;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    const Node* producer = value && steering.insert(value).second ? value->producer() : nullptr;
    if (!producer || producer->is(Op::Shape) || producer->is(Op::Size)) continue;
    pending.append_range(producer->inputs());
    pending.append_range(captured_values(*producer));
  }
  return steering;
}

InputRole role_of(const Port& input) {
  InputRole role{.port = &input};
  const std::vector<Use> uses = uses_of_elements(input.value);
  for (const auto& [node, slot] : uses) {
    if (node->is(Op::Equal) && !role.tested_for) role.tested_for = single_number(node->input(slot == 0 ? 1 : 0));
    if (const auto size = choice_count({node, slot}); size && *size > 0) {
      const auto last = static_cast<double>(*size - 1);
      role.indices = InputRange{0, role.indices ? std::min(last, role.indices->high) : last};
    }
  }
  if (lower_case(input.value->name).contains("mask")) {
    const bool is_float = is_floating(innermost(input.declaration.type).element);
    role.mask =
        is_float && std::ranges::any_of(uses, adds_to_scores) ? InputRole::Mask::Additive : InputRole::Mask::Flags;
  }
  return role;
}

}  // namespace

std::vector<InputRole> input_roles(const Graph& graph) {
  const auto steering = values_that_steer_work(graph);
  std::vector<InputRole> roles;
  for (const Port* input : required_inputs(graph)) {
    roles.emplace_back(role_of(*input)).steers_work = steering.contains(input->value);
  }
  return roles;
}

}  // namespace onnxmill::runtime
