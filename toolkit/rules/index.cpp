#include "rules/index.h"

#include <algorithm>
#include <bit>
#include <set>

#include "ir/numbers.h"
#include "rules/evaluation.h"
#include "support/hash.h"

namespace onnxmill::rules {
namespace {

/// A walk tries each operand of a commutative node, so its cost may double with each level.
constexpr int kMaxIndexedDepth = 8;

using Keys = absl::InlinedVector<uint64_t, 4>;

uint64_t operator_key(const Node& node) {
  return node.is(Op::Unknown) ? Hasher().add(node.domain()).add(node.op_type()).digest()
                              : std::to_underlying(node.op());
}

/// Numbers count as floats, so that it does not matter how they were written.
uint64_t answer_key(const Answer& answer) {
  if (const auto number = answer.number()) return std::bit_cast<uint32_t>(static_cast<float>(*number) + 0.0F);
  Hasher hasher;
  if (const auto* text = answer.get<std::string>()) hasher.add(*text);
  if (const auto* items = answer.get<Answer::List>()) {
    for (const Answer& item : *items) hasher.add(answer_key(item));
  }
  return hasher.digest();
}

uint64_t attribute_key(const AttributeValue& value) {
  const auto* single = std::get_if<float>(&value);
  return answer_key(single ? Answer{Answer::Real{*single}} : answer_of(value));
}

Keys literal_keys(const Literal& literal) {
  Keys keys;
  for (const ElementType type : kRoundingTypes) {
    if (const auto key = literal.as(type).and_then(numbers_key)) keys.push_back(*key);
  }
  return keys;
}

/// A part of a condition that fixes a number: `question == number`.
using Equation = std::pair<const Expression*, double>;

void collect_equations(const Expression& condition, std::vector<Equation>& equations) {
  if (condition.kind == Expression::Kind::And) {
    for (const Expression& part : condition.operands) collect_equations(part, equations);
  }
  if (condition.kind != Expression::Kind::Equal) return;
  for (const size_t side : {0, 1}) {
    if (const auto number = condition.operands[side].constant.number())
      equations.emplace_back(&condition.operands[1 - side], *number);
  }
}

}  // namespace

/// Enters the features of one rule.
class Index::Filer {
 public:
  Filer(Index& index, const Rule& rule, int opset, OpsetViews& views)
      : index_(index), rule_(rule), opset_(opset), views_(views) {
    for (const Condition& condition : rule.conditions) collect_equations(condition.expression, equations_);
  }

  std::vector<uint32_t> features() && {
    add_node(add(0, {}, {operator_key(rule_.root())}), rule_.root(), 0);
    return std::move(features_);
  }

 private:
  using enum Probe::Kind;

  /// The feature to which each of the keys leads.
  uint32_t add(uint32_t from, const Probe& probe, const Keys& keys) {
    std::vector<Probe>& probes = index_.features_[from].probes;
    const auto place = static_cast<size_t>(std::ranges::find(probes, probe) - probes.begin());
    if (place == probes.size()) probes.push_back(probe);
    // The first key is the most exact.
    const auto known = index_.next_.find(std::tuple(from, place, keys.front()));
    const auto feature = known != index_.next_.end() ? known->second.front() : index_.features_.size();
    if (feature == index_.features_.size()) index_.features_.emplace_back();
    for (const uint64_t key : keys) {
      auto& next = index_.next_[std::tuple(from, place, key)];
      if (!std::ranges::contains(next, feature)) next.push_back(feature);
    }
    ++index_.features_[feature].rule_count;
    return features_.emplace_back(feature);
  }

  void add_node(uint32_t feature, const Node& node, int depth) {
    // Where an operator has changed, only its first input is sure to be in the same place.
    const bool is_alike = views_.means_same(node.op(), rule_.match.opset(), opset_);
    for (size_t slot = 0; slot < node.inputs().size() && (is_alike || slot == 0); ++slot) {
      const Value* input = node.input(slot);
      if (!input || std::ranges::contains(rule_.optional, input)) continue;
      const size_t place = may_permute_inputs(node) ? Probe::kAnySlot : slot;
      if (const Literal* literal = rule_.match.literal(input)) {
        if (!names_axes(input_name(node.op(), opset_, slot))) add_constant(feature, place, *literal);
        continue;
      }
      add_what_is_fixed(feature, place, *input);
      const Node* source = input->producer();
      if (source && depth < kMaxIndexedDepth && visited_.insert(source).second)
        add_node(add(feature, {Producer, place}, {operator_key(*source)}), *source, depth + 1);
    }
    for (const onnxmill::Attribute& attribute : node.attributes()) {
      if (is_alike && !names_axes(attribute.name)) add_attribute(feature, attribute);
    }
  }

  void add_constant(uint32_t feature, size_t slot, const Literal& literal) {
    if (const Keys keys = literal_keys(literal); !keys.empty()) add(feature, {Constant, slot}, keys);
  }

  void add_size(uint32_t feature, size_t slot, int64_t axis, double size) {
    add(feature, {Size, slot, axis}, {answer_key({Answer::Real{size}})});
  }

  void add_what_is_fixed(uint32_t feature, size_t slot, const Value& input) {
    if (!input.is_graph_input()) return;
    const Type* type = declared_type(input);
    const Shape shape = type ? type->shape.value_or(Shape()) : Shape();
    for (const auto& [axis, extent] : std::views::enumerate(shape)) {
      if (extent.number()) add_size(feature, slot, axis, static_cast<double>(*extent.number()));
      for (const auto& [question, number] : equations_) {
        if (question->kind == Expression::Kind::Size && extent.name() && *extent.name() == question->name)
          add_size(feature, slot, axis, number);
      }
    }
    for (const auto& [question, number] : equations_) {
      if (question->subject != &input) continue;
      if (question->kind == Expression::Kind::Value) add_constant(feature, slot, Literal(Tensor::scalar(number)));
      const Dim* axis =
          question->kind == Expression::Kind::SizeOfAxis ? question->operands[0].constant.get<Dim>() : nullptr;
      if (axis) add_size(feature, slot, *axis->number(), number);
    }
  }

  void add_attribute(uint32_t feature, const onnxmill::Attribute& attribute) {
    const Probe probe{.kind = Attribute, .attribute = attribute.name};
    if (!attribute.is_reference()) add(feature, probe, {attribute_key(attribute.value)});
    for (const auto& [question, number] : equations_) {
      if (question->kind == Expression::Kind::Attribute && question->name == attribute.reference)
        add(feature, probe, {answer_key({Answer::Real{number}})});
    }
  }

  Index& index_;
  const Rule& rule_;
  int opset_;
  OpsetViews& views_;
  std::vector<Equation> equations_;
  std::set<const Node*> visited_;
  std::vector<uint32_t> features_;
};

Index::Index(std::span<const Rule> rules, int opset, OpsetViews& views) : features_(1) {
  for (const Rule& rule : rules) features_of_rules_.push_back(Filer(*this, rule, opset, views).features());
  for (uint32_t rule = 0; rule < rules.size(); ++rule) {
    const auto rule_count = [&](uint32_t feature) { return features_[feature].rule_count; };
    features_[std::ranges::min(features_of_rules_[rule], {}, rule_count)].filed_rules.push_back(rule);
  }
}

std::span<const uint32_t> Index::Lookup::candidates(const Node& root) {
  follow(0, 0, operator_key(root), &root);
  candidates_.clear();
  for (const uint32_t feature : found_) {
    for (const uint32_t rule : index_.features_[feature].filed_rules) {
      if (std::ranges::all_of(index_.features_of_rules_[rule], [&](uint32_t one) -> bool { return has_[one]; }))
        candidates_.push_back(rule);
    }
  }
  for (; !found_.empty(); found_.pop_back()) has_[found_.back()] = false;
  std::ranges::sort(candidates_);
  return candidates_;
}

void Index::Lookup::follow(uint32_t feature, size_t probe, uint64_t key, const Node* next) {
  const auto edge = index_.next_.find(std::tuple(feature, probe, key));
  if (edge == index_.next_.end()) return;
  for (const uint32_t reached : edge->second) {
    if (!has_[reached]) found_.push_back(reached);
    has_[reached] = true;
    if (next) explore(reached, *next);
  }
}

void Index::Lookup::explore(uint32_t feature, const Node& node) {
  const auto key_of = [&](const Probe& probe, const Value& input) -> std::optional<uint64_t> {
    if (probe.kind == Probe::Kind::Constant) return constant_of(&input).and_then(numbers_key);
    if (probe.kind == Probe::Kind::Producer)
      return input.producer() ? std::optional(operator_key(*input.producer())) : std::nullopt;
    return rewriter_.fact(&input).dim(probe.axis).transform([](Dim size) { return answer_key({size}); });
  };
  const std::vector<Probe>& probes = index_.features_[feature].probes;
  for (size_t place = 0; place < probes.size(); ++place) {
    const Probe& probe = probes[place];
    if (probe.kind == Probe::Kind::Attribute) {
      follow(feature, place, attribute_key(NodeView::of(node).attribute(probe.attribute, rewriter_)), nullptr);
      continue;
    }
    const bool is_any = probe.slot == Probe::kAnySlot && may_permute_inputs(node);
    for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
      const Value* input = is_any || slot == probe.slot ? node.input(slot) : nullptr;
      if (const auto key = input ? key_of(probe, *input) : std::nullopt)
        follow(feature, place, *key, probe.kind == Probe::Kind::Producer ? input->producer() : nullptr);
    }
  }
}

}  // namespace onnxmill::rules
