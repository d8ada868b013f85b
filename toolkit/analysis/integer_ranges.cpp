#include "analysis/integer_ranges.h"

#include <algorithm>
#include <cmath>

#include "analysis/constants.h"
#include "ir/numbers.h"
#include "schema/signature.h"

namespace onnxmill {
namespace {

Interval spanning(std::initializer_list<double> numbers) { return {std::min(numbers), std::max(numbers)}; }

bool holds_whole_numbers(ElementType type) { return is_integer(type) || type == ElementType::Bool; }

}  // namespace

Interval whole_numbers_of(ElementType type) {
  const auto format = number_format(type);
  if (!format) return {-HUGE_VAL, HUGE_VAL};
  const double count = std::ldexp(1.0, format->digits);
  return {format->has_negatives ? -count : 0, count - 1};
}

Interval IntegerRanges::of(const Value* value) {
  for (std::vector pending{value}; !pending.empty();) {
    const Value* next = pending.back();
    const size_t waiting = pending.size();
    if (next->producer() && !known_.contains(next) && holds_whole_numbers(fact_(next).element)) {
      for (const Value* input : next->producer()->inputs()) {
        if (input && !known_.contains(input)) pending.push_back(input);
      }
    }
    if (pending.size() > waiting) continue;
    if (!known_.contains(next)) known_.emplace(next, settle(*next));
    pending.pop_back();
  }
  return known_.at(value);
}

std::optional<Interval> IntegerRanges::without_overflow(const Node& node) {
  for (const Value* input : node.inputs()) {
    if (input) of(input);
  }
  return by_rule(node);
}

Interval IntegerRanges::settle(const Value& value) const {
  const Fact& fact = fact_(&value);
  if (!holds_whole_numbers(fact.element)) return {-HUGE_VAL, HUGE_VAL};
  const Interval all = whole_numbers_of(fact.element);
  // A weight of a narrow type is not worth reading.
  if (const auto tensor = bit_width(fact.element) > 16 ? known_tensor(&value, fact) : std::nullopt) {
    const std::vector<double> numbers = to_doubles(*tensor).value_or(std::vector{all.low, all.high});
    return numbers.empty() ? Interval() : spanning({std::ranges::min(numbers), std::ranges::max(numbers)});
  }
  const Node* node = value.producer();
  if (node && node->is(Op::TopK) && value.output_index() == 1) {
    if (const auto dims = fact_(node->input(0)).static_shape(); dims && !dims->empty())
      return {0, static_cast<double>(std::ranges::max(*dims))};
  }
  const auto found = node && (value.output_index() == 0 || node->is(Op::Split)) ? by_rule(*node) : std::nullopt;
  return found && found->lies_within(all) ? *found : all;
}

std::optional<Interval> IntegerRanges::hull_of_data(const Node& node) const {
  const schema::Signature& signature = *schema::signature(node);
  Interval hull;  // Pad and Trilu add zeros.
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (!node.input(i) || signature.input(i)->type_variable != signature.output(0)->type_variable) continue;
    const Interval& part = known_.at(node.input(i));
    hull = spanning({hull.low, hull.high, part.low, part.high});
  }
  return hull;
}

std::optional<Interval> IntegerRanges::by_rule(const Node& node) const {
  if (!has(node, Trait::Standard) || !node.input(0) || node.has_references()) return std::nullopt;
  if (has(node, Trait::MovesData)) return hull_of_data(node);
  if (has(node, Trait::Compares)) return Interval{0, 1};
  const Interval a = known_.at(node.input(0));
  const Interval b = node.input(1) ? known_.at(node.input(1)) : Interval();
  const auto dims = fact_(node.input(0)).static_shape();
  const auto count = dims ? element_count(*dims) : std::nullopt;
  const auto summed = [&](double terms) { return spanning({0, a.low * terms, a.high * terms}); };
  switch (node.op()) {
    case Op::Cast: return a;
    case Op::Add: return Interval{a.low + b.low, a.high + b.high};
    case Op::Sub: return Interval{a.low - b.high, a.high - b.low};
    case Op::Mul: return spanning({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case Op::Div: return b.low >= 0 ? spanning({0, a.low, a.high}) : spanning({a.low, a.high, -a.low, -a.high});
    case Op::Mod: return spanning({b.low, b.high, -b.low, -b.high});
    case Op::Neg: return Interval{-a.high, -a.low};
    case Op::Abs: return Interval{0, std::max(-a.low, a.high)};
    case Op::Sign: return Interval{-1, 1};
    case Op::Clip:
      if (node.input(1) && node.input(2)) {
        const Interval& top = known_.at(node.input(2));
        return Interval{std::min(b.low, top.low), top.high};
      }
      [[fallthrough]];
    case Op::Max:
    case Op::Min:
    case Op::Range:
    case Op::Relu:
    case Op::TopK: return hull_of_data(node);
    default: break;
  }
  // The rest need a count. Of no elements, the maximum is the lowest number of the type.
  if (!count || *count == 0) return std::nullopt;
  if (node.is(Op::ReduceMax) || node.is(Op::ReduceMin)) return a;
  if (node.is(Op::ReduceSum) || node.is(Op::CumSum)) return summed(static_cast<double>(*count));
  if (has(node, Trait::FindsIndex) || node.is(Op::NonZero)) return Interval{0, static_cast<double>(*count)};
  return std::nullopt;
}

}  // namespace onnxmill
