#include "passes/convert/knowledge.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/numbers.h"
#include "ir/walk.h"
#include "schema/signature.h"

namespace onnxmill {
namespace {

// Adapters ask for axes, bounds and scales, never for weights.
constexpr uint64_t kMaxComputedBytes = uint64_t{1} << 20;
// The search for a type recurses at each call that it crosses, and calls may follow one another without end.
constexpr int kMaxCallsCrossed = 2000;

TypeSet set_of(ElementType type) {
  const auto bit = static_cast<uint32_t>(type);
  return type == ElementType::Undefined || bit >= 64 ? 0 : TypeSet{1} << bit;
}

TypeSet set_of(const Type& type) { return type.kind == Type::Kind::Tensor ? set_of(type.element) : 0; }

/// Which input of a function it is; empty if it is none.
std::optional<size_t> parameter_index(const Value& value) {
  const Graph& graph = value.graph();
  if (!value.is_graph_input() || !graph.function() || graph.owner()) return std::nullopt;
  return value.input_position();
}

}  // namespace

std::optional<Tensor> Knowledge::constant(const Value* value) {
  if (!value) return std::nullopt;
  for (std::vector pending{value}; !pending.empty();) {
    const Value* needed = constants_.contains(pending.back()) ? nullptr : evaluate_or_ask(*pending.back());
    if (needed) {
      pending.push_back(needed);
    } else {
      pending.pop_back();
    }
  }
  return constants_.at(value);
}

std::optional<Tensor> Knowledge::evident_constant(const Value& value) {
  if (auto tensor = constant_of(&value)) return tensor;
  const Fact& fact = rewriter_.fact(&value);
  const auto dims = fact.static_shape();
  if (!dims || !is_integer(fact.element)) return std::nullopt;
  if (element_count(*dims) == 0) return tensor_of_ints(fact.element, *dims, {});
  const auto numbers = fact.contents ? numbers_of(*fact.contents) : std::nullopt;
  return numbers ? std::optional(tensor_of_ints(fact.element, *dims, *numbers)) : std::nullopt;
}

// Either records what `value` holds, if only that this is unknown, or gives an operand that has to be settled first.
const Value* Knowledge::evaluate_or_ask(const Value& value) {
  std::optional<Tensor> result = evident_constant(value);
  const Node* node = value.producer();
  bool computable = !result && node && !node->has_references() && !node->has_subgraphs();
  for (size_t i = 0; computable && i < node->inputs().size(); ++i) {
    if (!node->input(i)) continue;
    const auto found = constants_.find(node->input(i));
    if (found == constants_.end()) return node->input(i);
    computable = found->second.has_value();
  }
  if (computable) {
    const auto lookup = [&](const Value& operand) {
      const auto found = constants_.find(&operand);
      return found == constants_.end() ? std::nullopt : found->second;
    };
    const auto results = eval::evaluate(*node, lookup, {.max_work = kMaxComputedBytes, .max_bytes = kMaxComputedBytes});
    if (results) result = (*results)[value.output_index()];
    if (result && result->byte_size() > kMaxComputedBytes) result.reset();
  }
  constants_.emplace(&value, std::move(result));
  return nullptr;
}

TypeSet Knowledge::types(const Value* value) {
  std::vector<const Value*> chain;
  TypeSet found = 0;
  for (; value && found == 0; value = input_of_same_type(*value)) {
    found = evident_types(*value);
    // Recorded at once, as the way back through a function that is called twice in a row leads here again.
    if (found != 0 || !types_.emplace(value, 0).second) break;
    chain.push_back(value);
    found = ++calls_crossed_ <= kMaxCallsCrossed ? types_across_calls(*value) : 0;
    --calls_crossed_;
  }
  for (const Value* link : chain) types_[link] = found;
  return found;
}

ElementType Knowledge::element(const Value* value) {
  const TypeSet set = types(value);
  return std::has_single_bit(set) ? static_cast<ElementType>(std::countr_zero(set)) : ElementType::Undefined;
}

TypeSet Knowledge::evident_types(const Value& value) {
  if (const TypeSet proven = set_of(rewriter_.fact(&value).element)) return proven;
  if (const auto found = types_.find(&value); found != types_.end()) return found->second;
  if (value.hint) return set_of(value.hint->type);
  const Port* port = port_of(value);
  return port ? set_of(port->declaration.type) : 0;
}

TypeSet Knowledge::types_across_calls(const Value& value) {
  if (const Node* node = value.producer()) {
    const Function* callee = rewriter_.model().callee(*node);
    if (!callee || value.output_index() >= callee->body->outputs().size()) return 0;
    return types(callee->body->outputs()[value.output_index()].value);
  }
  const auto index = parameter_index(value);
  if (!index) return 0;
  TypeSet all = 0;
  for (const Node* call : calls(*value.graph().function())) {
    const Value* argument = call->input(*index);
    const TypeSet given = types(argument);
    if (argument && given == 0) return 0;
    all |= given;
  }
  return all;
}

// Prefers one whose type is evident.
const Value* Knowledge::input_of_same_type(const Value& value) {
  const Node* node = value.producer();
  const schema::Signature* signature = node ? schema::signature(*node) : nullptr;
  const schema::Parameter* output = signature ? signature->output(value.output_index()) : nullptr;
  if (!output || !output->homogeneous) return nullptr;
  const Value* first = nullptr;
  for (size_t i = 0; i < node->inputs().size(); ++i) {
    const Value* input = node->input(i);
    if (!input || signature->input(i)->type_variable != output->type_variable) continue;
    if (evident_types(*input) != 0) return input;
    if (!first) first = input;
  }
  return first;
}

bool Knowledge::is_always_given(const Function& function, const std::string& name) {
  if (std::ranges::contains(function.attribute_defaults, name, &Attribute::name)) return true;
  return std::ranges::all_of(calls(function), [&](const Node* call) {
    const Attribute* given = call->attribute(name);
    return given && !given->is_reference();
  });
}

bool Knowledge::may_be_omitted(const Value* value) {
  if (!value || !value->is_graph_input()) return false;
  std::unordered_set<const Value*> seen;
  for (std::vector pending{value}; !pending.empty();) {
    const Value* parameter = pending.back();
    pending.pop_back();
    const auto index = parameter_index(*parameter);
    if (!index || !seen.insert(parameter).second) continue;
    for (const Node* call : calls(*parameter->graph().function())) {
      if (!call->input(*index)) return true;
      pending.push_back(call->input(*index));
    }
  }
  return false;
}

std::span<const Node* const> Knowledge::calls(const Function& function) {
  if (!calls_) {
    calls_.emplace();
    for_each_node(rewriter_.model(), [&](const Node& node) {
      if (const Function* callee = rewriter_.model().callee(node)) (*calls_)[callee].push_back(&node);
    });
  }
  return (*calls_)[&function];
}

}  // namespace onnxmill
