#include "rules/matcher.h"

#include <algorithm>
#include <numeric>

#include "ir/numbers.h"
#include "rewrite/match.h"
#include "rules/evaluation.h"
#include "schema/signature.h"

namespace onnxmill::rules {
namespace {

/// Orders of operands and choices among readers multiply, so one search has a bound.
constexpr size_t kMaxTries = 2'000;

/// Whether a node means the same with and without this output.
bool may_leave_out(const Node& node, size_t index) {
  const schema::Signature* signature = schema::signature(node);
  return signature && !node.is(Op::BatchNormalization) &&
         signature->output(index)->arity == schema::Parameter::Arity::Optional;
}

/// Whether an optional input says what leaving it out would.
bool has_default_value(const NodeView& view, size_t slot) {
  const std::string_view name = input_name(view.op, view.opset, slot);
  const auto tensor = view.input(slot).constant();
  if (!tensor || tensor->count() > kFewElements) return false;
  return (name == "steps" && all_equal(*tensor, 1)) || (name == "constant_value" && all_equal(*tensor, 0)) ||
         (name == "training_mode" && all_equal(*tensor, 0));
}

/// Exporters store a constant anew for each reader.
bool hold_the_same(Operand a, Operand b) {
  if (a == b) return true;
  const auto tensor = a.constant();
  const auto other = tensor && tensor->count() <= kFewElements ? b.constant() : std::nullopt;
  return other && tensor->identical_to(*other);
}

}  // namespace

template <class... Args>
bool Matcher::miss(fmt::format_string<Args...> reason, Args&&... args) {
  const size_t progress = 1 + match_.nodes.size() + trail_.size() + checks_passed_;
  if (wants_reason_ && progress > furthest_) {
    furthest_ = progress;
    reason_ = fmt::format(reason, std::forward<Args>(args)...);
  }
  return false;
}

bool Matcher::search(const Rule& rule, Node& root, const Accept& accept, bool wants_reason) {
  undo({});
  match_.rule = &rule;
  match_.values.resize(rule.match.literals.size());
  accept_ = &accept;
  root_ = &root;
  tries_left_ = kMaxTries;
  wants_reason_ = wants_reason;
  furthest_ = 0;
  if (try_node(rule.root(), root)) return true;
  if (tries_left_ == 0) reason_ = fmt::format("there are more than {} ways to try", kMaxTries);
  return false;
}

void Matcher::undo(Mark to) {
  for (; trail_.size() > to.values; trail_.pop_back()) match_.values[trail_.back()].reset();
  match_.nodes.resize(to.nodes);
  match_.attributes.resize(to.attributes);
  checks_passed_ = 0;
}

bool Matcher::extend() {
  if (match_.nodes.size() == match_.rule->search.size()) return conclude();
  const SearchStep& step = match_.rule->search[match_.nodes.size()];
  const Value* link = match_[step.link].value;
  if (link && step.goes_to_producer()) return try_node(*step.node, *link->producer());
  // By index, since a replacement that is taken back has been among the uses for a while.
  for (size_t index = 0; link && index < link->uses().size() && tries_left_ > 0; ++index) {
    Node& reader = *link->uses()[index].node;
    if (!same_operator(*step.node, reader) || match_.contains(&reader)) {
      --tries_left_;
    } else if (try_node(*step.node, reader)) {
      return true;
    }
  }
  return miss("no other {} reads {}", step.node->op_type(), step.link->name);
}

bool Matcher::try_node(const Node& wanted, Node& node) {
  if (&node.graph() != &root_->graph()) return miss("the {} lies in another graph", node.op_type());
  if (match_.contains(&node)) return miss("one {} would stand for two of the rule's", node.op_type());
  if (is_protected(node))
    return miss("the {} {}", node.op_type(), node.has_references() ? "takes an attribute from its caller" : "is kept");
  for (size_t slot = 0; node.graph().function() && slot < node.inputs().size(); ++slot) {
    if (may_be_omitted(node, slot)) return miss("a call of the function omits an input of the {}", node.op_type());
  }
  if (node.has_subgraphs()) return miss("the {} has subgraphs", node.op_type());
  auto view = views_.view(node, match_.rule->match.opset());
  if (!view) return miss("the {} cannot be compared: {}", node.op_type(), view.error());
  const Mark before = mark();
  match_.nodes.push_back(&node);
  if (bind_outputs(wanted, node) && bind_attributes(wanted, node, *view)) {
    const auto inputs = view->inputs;
    absl::InlinedVector<size_t, 4> order(inputs.size());
    std::iota(order.begin(), order.end(), 0);
    const Mark unordered = mark();
    do {
      if (tries_left_ == 0) break;
      --tries_left_;
      for (size_t slot = 0; slot < order.size(); ++slot) view->inputs[slot] = inputs[order[slot]];
      if (bind_inputs(wanted, node, *view) && extend()) return true;
      undo(unordered);
    } while (may_permute_inputs(node) && std::ranges::next_permutation(order).found);
  }
  undo(before);
  return false;
}

bool Matcher::may_be_omitted(const Node& node, size_t slot) {
  if (!calls_) calls_.emplace(rewriter_.model());
  return calls_->may_be_omitted(node.input(slot));
}

bool Matcher::bind_outputs(const Node& wanted, Node& node) {
  for (size_t index = 0; index < std::max(wanted.outputs().size(), node.outputs().size()); ++index) {
    const Value* named = wanted.output(index);
    Value* output = node.output(index);
    if (named && output) {
      if (!bind(*named, {output})) return false;
    } else if (named || (output && (output->is_used() || !may_leave_out(node, index)))) {
      return miss("the {} has other outputs than the rule's", node.op_type());
    }
  }
  return true;
}

bool Matcher::bind_attributes(const Node& wanted, const Node& node, const NodeView& view) {
  const auto require = [&](const std::string& name, const AttributeValue& actual, const AttributeValue& expected) {
    if (view.agree(name, actual, expected, rewriter_)) return true;
    if (!wants_reason_) return false;
    const auto shown = [](const AttributeValue& value) {
      return value.index() == 0 ? "unset" : to_string(answer_of(value));
    };
    return miss("{} of the {} is {}, not {}", name, node.op_type(), shown(actual), shown(expected));
  };
  for (const Attribute& attribute : wanted.attributes()) {
    AttributeValue actual = view.attribute(attribute.name, rewriter_);
    if (!attribute.is_reference()) {
      if (!require(attribute.name, actual, attribute.value)) return false;
    } else if (const AttributeValue* bound = bound_to(match_.attributes, attribute.reference)) {
      if (!require(attribute.name, actual, *bound)) return false;
    } else {
      match_.attributes.emplace_back(attribute.reference, std::move(actual));
    }
  }
  return std::ranges::all_of(view.attributes, [&](const Attribute& own) {
    return wanted.attribute(own.name) || require(own.name, own.value, view.default_of(own.name, rewriter_));
  });
}

bool Matcher::bind_inputs(const Node& wanted, const Node& node, const NodeView& view) {
  for (size_t slot = 0; slot < std::max(wanted.inputs().size(), view.inputs.size()); ++slot) {
    if (!bind_input(wanted, node, view, slot)) return false;
  }
  return true;
}

bool Matcher::bind_input(const Node& wanted, const Node& node, const NodeView& view, size_t slot) {
  const Value* named = wanted.input(slot);
  const Operand operand = view.input(slot);
  if (!named)
    return !operand.is_present() || has_default_value(view, slot) ||
           miss("the {} has more inputs than the rule's", node.op_type());
  if (!operand.is_present() && !std::ranges::contains(match_.rule->optional, named))
    return miss("the {} has no input for {}", node.op_type(), named->name);
  if (const Literal* literal = match_.rule->match.literal(named)) {
    if (!fits_literal(*literal, view, slot))
      return miss("the {} does not read the constant {}", node.op_type(), named->name);
    if (match_.values[named->id()]) return true;
  } else if (const Node* source = named->producer()) {
    const Node* actual = operand.value ? operand.value->producer() : nullptr;
    if (!actual || !same_operator(*source, *actual) || operand.value->output_index() != named->output_index())
      return miss("the {} does not read the result of {}", node.op_type(), source->op_type());
  }
  return bind(*named, operand);
}

bool Matcher::fits_literal(const Literal& literal, const NodeView& view, size_t slot) {
  const std::optional<Tensor> actual = view.input(slot).constant();
  if (!actual) return false;
  const Tensor& wanted = literal.tensor();
  if (actual->dims() == wanted.dims()) {
    if (literal.has_numbers_of(*actual)) return true;
    const std::string_view name = input_name(view.op, view.opset, slot);
    const auto axes = names_axes(name) ? to_ints(wanted) : std::nullopt;
    return axes && view.agree(name, to_ints(*actual).value_or(Ints()), *axes, rewriter_);
  }
  // One number may come in any shape, as long as neither shape shows in the result.
  const auto absorbs_both = [&](const Operand& other) {
    const Fact& target = other.fact(rewriter_);
    return &other != &view.inputs[slot] && target.rank() >= wanted.rank() &&
           broadcasts_into(view.input(slot).fact(rewriter_), target);
  };
  return has(view.op, Trait::Broadcasts) && literal.has_numbers_of(*actual) &&
         std::ranges::any_of(view.inputs, absorbs_both);
}

bool Matcher::bind(const Value& wanted, Operand operand) {
  std::optional<Operand>& bound = match_.values[wanted.id()];
  if (bound) return hold_the_same(*bound, operand) || miss("{} would stand for two different values", wanted.name);
  bound = operand;
  trail_.push_back(wanted.id());
  return true;
}

bool Matcher::fits_declaration(const Value& wanted, Operand operand) {
  const Type* declared = declared_type(wanted);
  if (!declared || !operand.is_present() || match_.rule->match.literal(&wanted)) return true;
  const Fact& fact = operand.fact(rewriter_);
  // Nothing can be proven of what a custom operator gives, so there the rule has the last word.
  const bool is_opaque = wanted.producer() && wanted.producer()->is(Op::Unknown);
  const auto differs = [&] {
    return wants_reason_ &&
           miss("{} is {}, and the rule wants {}", wanted.name, to_string(to_type(fact)), to_string(*declared));
  };
  if (declared->kind != Type::Kind::Tensor)
    return (fact.container && fact.container->kind == declared->kind) || differs();
  if (fact.element != declared->element && !(is_opaque && fact.element == ElementType::Undefined)) return differs();
  if (!declared->shape || (is_opaque && !fact.shape)) return true;
  if (fact.rank() != std::ssize(*declared->shape)) return differs();
  for (const auto& [extent, size] : std::views::zip(*declared->shape, *fact.shape)) {
    if (extent.number() && size != *extent.number()) return differs();
    if (!extent.name()) continue;
    const Dim* bound = bound_to(match_.sizes, *extent.name());
    if (bound && *bound != size) return miss("the sizes that are called {} are not proven equal", *extent.name());
    if (!bound) match_.sizes.emplace_back(*extent.name(), size);
  }
  return true;
}

bool Matcher::conclude() {
  const Rule& rule = *match_.rule;
  match_.sizes.clear();
  const auto fits = [&](const Value* value) { return !value || fits_declaration(*value, match_[value]); };
  if (!std::ranges::all_of(rule.match.graph().inputs(), fits, &Port::value)) return false;
  for (const Node* node : rule.match.nodes) {
    if (!std::ranges::all_of(node->outputs(), fits)) return false;
  }
  for (const Condition& condition : rule.conditions) {
    ++checks_passed_;
    const Answer answer = evaluate(condition.expression, match_, rewriter_);
    if (!answer.is_true()) return miss("`{}` is {}", condition.text, answer.is_false() ? "false" : "not proven");
  }
  ++checks_passed_;
  const auto accepted = (*accept_)(match_);
  return accepted || miss("{}", accepted.error());
}

}  // namespace onnxmill::rules
