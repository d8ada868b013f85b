#include "rules/evaluation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/numbers.h"
#include "support/overloaded.h"
#include "target/target_file.h"

namespace onnxmill::rules {
namespace {

using List = Answer::List;
using Real = Answer::Real;

template <class T>
Answer known(const std::optional<T>& value) {
  return value ? Answer{*value} : Answer();
}

Answer real(double number) { return std::isnan(number) ? Answer() : Answer{Real{number}}; }

template <class Items, class Convert>
Answer list_of(const Items& items, Convert convert) {
  return {List(std::from_range, items | std::views::transform(convert))};
}

Answer whole(Dim number) { return {number}; }
Answer single(float number) { return {Real{as_written(number), ElementType::Float32}}; }
Answer text(const std::string& letters) { return {letters}; }

/// Those of a weight are not read.
Answer elements_of(const std::optional<Tensor>& tensor) {
  if (!tensor || tensor->count() > kFewElements) return {};
  if (const auto ints = to_ints(*tensor)) return list_of(*ints, whole);
  const auto numbers = to_doubles(*tensor);
  return numbers ? list_of(*numbers, [&](double one) { return Answer{Real{one, tensor->type()}}; }) : Answer();
}

Answer item_of(const Answer& list, const Answer& index) {
  const auto place = index.get<Dim>() ? index.get<Dim>()->number() : std::nullopt;
  const auto at = list.get<List>() && place ? normalize_axis(*place, std::ssize(*list.get<List>())) : std::nullopt;
  return at ? (*list.get<List>())[*at] : Answer();
}

Answer negated(const Answer& answer) { return answer.get<bool>() ? Answer{answer.is_false()} : Answer(); }

Answer conjunction(const Answer& a, const Answer& b) {
  if (a.is_false() || b.is_false()) return {false};
  return a.is_true() && b.is_true() ? Answer{true} : Answer();
}

Answer disjunction(const Answer& a, const Answer& b) { return negated(conjunction(negated(a), negated(b))); }

/// Two numbers, each as the other's type holds it.
std::optional<std::pair<double, double>> comparable(const Answer& a, const Answer& b) {
  if (!a.number() || !b.number() || std::isnan(*a.number()) || std::isnan(*b.number())) return std::nullopt;
  const auto held_by = [](const Answer& other, double number) {
    return other.get<Real>() ? held_as(other.get<Real>()->type, number).value_or(number) : number;
  };
  return std::pair(held_by(a, held_by(b, *a.number())), held_by(b, held_by(a, *b.number())));
}

/// Attributes give element types by their numbers.
Answer numbered(const Answer& answer) {
  return answer.get<ElementType>() ? whole(std::to_underlying(*answer.get<ElementType>())) : answer;
}

Answer equal(const Answer& a, const Answer& b) {
  for (const auto& [type, name] :
       {std::pair(a.get<ElementType>(), b.get<std::string>()), {b.get<ElementType>(), a.get<std::string>()}}) {
    if (type && name) return {find_type(*name) == *type};
  }
  if (a.get<ElementType>() || b.get<ElementType>()) return equal(numbered(a), numbered(b));
  if (a.get<Dim>() && b.get<Dim>()) {
    if (*a.get<Dim>() == *b.get<Dim>()) return {true};
    return proven_different(*a.get<Dim>(), *b.get<Dim>()) ? Answer{false} : Answer();
  }
  if (const auto numbers = comparable(a, b)) return {numbers->first == numbers->second};
  if (a.get<bool>() && b.get<bool>()) return {a.is_true() == b.is_true()};
  if (a.get<std::string>() && b.get<std::string>()) return {*a.get<std::string>() == *b.get<std::string>()};
  if (!a.get<List>() || !b.get<List>()) return {};
  Answer all{a.get<List>()->size() == b.get<List>()->size()};
  for (const auto& [x, y] : std::views::zip(*a.get<List>(), *b.get<List>())) all = conjunction(all, equal(x, y));
  return all;
}

Answer less(const Answer& a, const Answer& b) {
  if (a.get<Dim>() && b.get<Dim>()) {
    if (proven_less(*a.get<Dim>(), *b.get<Dim>())) return {true};
    return proven_at_most(*b.get<Dim>(), *a.get<Dim>()) ? Answer{false} : Answer();
  }
  const auto numbers = comparable(a, b);
  return numbers ? Answer{numbers->first < numbers->second} : Answer();
}

Answer among(const Answer& item, const Answer& list) {
  if (!list.get<List>()) return {};
  Answer any{false};
  for (const Answer& other : *list.get<List>()) any = disjunction(any, equal(item, other));
  return any;
}

std::optional<Dim> whole_result(Expression::Kind kind, Dim a, Dim b) {
  using enum Expression::Kind;
  switch (kind) {
    case Add: return add(a, b);
    case Subtract: return subtract(a, b);
    case Multiply: return multiply(a, b);
    case Min: return minimum(a, b);
    case Max: return maximum(a, b);
    case Divide: return proven_different(b, 0) ? divide_exactly(a, b) : std::nullopt;
    default:
      return divide_floor(a, b)
          .and_then([&](Dim quotient) { return multiply(quotient, b); })
          .and_then([&](Dim multiple) { return subtract(a, multiple); });
  }
}

Answer arithmetic(Expression::Kind kind, const Answer& a, const Answer& b) {
  if (a.get<Dim>() && b.get<Dim>()) {
    if (const auto result = whole_result(kind, *a.get<Dim>(), *b.get<Dim>())) return {*result};
  }
  if (!a.number() || !b.number()) return {};
  const double x = *a.number();
  const double y = *b.number();
  using enum Expression::Kind;
  switch (kind) {
    case Add: return real(x + y);
    case Subtract: return real(x - y);
    case Multiply: return real(x * y);
    case Min: return real(std::min(x, y));
    case Max: return real(std::max(x, y));
    case Divide: return y == 0 ? Answer() : real(x / y);
    default: return y == 0 ? Answer() : real(x - (y * std::floor(x / y)));
  }
}

Answer ask(Expression::Kind question, Operand operand, Rewriter& rewriter) {
  using enum Expression::Kind;
  if (question == IsPresent) return {operand.is_present()};
  if (question == IsConstant) return {operand.constant().has_value()};
  if (question == Values) return elements_of(operand.constant());
  if (question == Value) {
    const auto tensor = operand.constant();
    return tensor && tensor->count() == 1 ? item_of(elements_of(tensor), whole(0)) : Answer();
  }
  const Fact& fact = operand.fact(rewriter);
  if (question == Type) return fact.element == ElementType::Undefined ? Answer() : Answer{fact.element};
  if (!fact.shape) return {};
  return question == Rank ? whole(*fact.rank()) : list_of(*fact.shape, whole);
}

/// A list attribute of the type `Item`.
template <class Item>
std::optional<AttributeValue> list_attribute(const List& items, AttributeType item_type) {
  std::vector<Item> list;
  for (const Answer& item : items) {
    const auto one = attribute_from(item, item_type);
    if (!one) return std::nullopt;
    list.push_back(std::get<Item>(*one));
  }
  return list;
}

AttributeType natural_type(const Answer& answer) {
  const auto* list = answer.get<List>();
  const auto has = [&]<class T>(const T& /*kind*/) {
    return list ? std::ranges::any_of(*list, &Answer::get<T>) : answer.get<T>() != nullptr;
  };
  if (has(std::string())) return list ? AttributeType::Strings : AttributeType::String;
  if (has(Real())) return list ? AttributeType::Floats : AttributeType::Float;
  return list ? AttributeType::Ints : AttributeType::Int;
}

}  // namespace

Answer evaluate(const Expression& expression, const Match& match, Rewriter& rewriter) {
  const auto of = [&](const Expression& operand) { return evaluate(operand, match, rewriter); };
  using enum Expression::Kind;
  const Expression::Kind kind = expression.kind;
  if (kind == List) return list_of(expression.operands, of);
  const Answer a = expression.operands.empty() ? Answer() : of(expression.operands[0]);
  const Answer b = expression.operands.size() < 2 ? Answer() : of(expression.operands[1]);
  switch (kind) {
    case Constant: return expression.constant;
    case Size:
      return bound_to(match.sizes, expression.name) ? whole(*bound_to(match.sizes, expression.name)) : Answer();
    case Attribute: return answer_of(*bound_to(match.attributes, expression.name));
    case SizeOfAxis: return item_of(ask(Shape, match[expression.subject], rewriter), a);
    case Length: return a.get<Answer::List>() ? whole(std::ssize(*a.get<Answer::List>())) : Answer();
    case Abs: return arithmetic(Max, a, arithmetic(Subtract, whole(0), a));
    case Sqrt: return a.number() ? real(std::sqrt(*a.number())) : Answer();
    case Index: return item_of(a, b);
    case Equal: return equal(a, b);
    case Less: return less(a, b);
    case In: return among(a, b);
    case Not: return negated(a);
    case And: return conjunction(a, b);
    case Or: return disjunction(a, b);
    default: return expression.subject ? ask(kind, match[expression.subject], rewriter) : arithmetic(kind, a, b);
  }
}

Answer answer_of(const AttributeValue& value) {
  return std::visit(Overloaded{[](int64_t number) { return whole(number); }, [](float one) { return single(one); },
                               [](const std::string& letters) { return text(letters); },
                               [](const Ints& items) { return list_of(items, whole); },
                               [](const std::vector<float>& items) { return list_of(items, single); },
                               [](const std::vector<std::string>& items) { return list_of(items, text); },
                               [](const Tensor& tensor) { return elements_of(tensor); },
                               [](const auto& /*other*/) { return Answer(); }},
                    value);
}

std::optional<AttributeValue> attribute_from(const Answer& answer, AttributeType type) {
  const std::optional<double> number = answer.get<bool>() ? answer.is_true() : numbered(answer).number();
  const List* list = answer.get<List>();
  using enum AttributeType;
  switch (type == Undefined ? natural_type(answer) : type) {
    case Int:
      if (answer.get<Dim>() && number) return *answer.get<Dim>()->number();
      if (number && std::trunc(*number) == *number && std::abs(*number) < kExactIntegers)
        return static_cast<int64_t>(*number);
      break;
    case Float:
      if (const auto held = number ? held_as(ElementType::Float32, *number) : std::nullopt)
        return static_cast<float>(*held);
      break;
    case String:
      if (answer.get<std::string>()) return *answer.get<std::string>();
      break;
    case Ints: return list ? list_attribute<int64_t>(*list, Int) : std::nullopt;
    case Floats: return list ? list_attribute<float>(*list, Float) : std::nullopt;
    case Strings: return list ? list_attribute<std::string>(*list, String) : std::nullopt;
    default: break;
  }
  return std::nullopt;
}

std::string to_string(const Answer& answer) {
  const auto join = [](const List& items) {
    return fmt::format("[{}]",
                       fmt::join(items | std::views::transform([](auto& one) { return to_string(one); }), ", "));
  };
  return std::visit(
      Overloaded{[](Answer::Unknown) { return std::string("unknown"); }, [](bool flag) { return fmt::to_string(flag); },
                 [](Dim dim) { return onnxmill::to_string(dim); },
                 [](Real one) { return fmt::format("{:.8g}", one.number); },
                 [](const std::string& letters) { return fmt::format("\"{}\"", letters); },
                 [](ElementType type) { return std::string(name_of(type)); }, join},
      answer.value);
}

}  // namespace onnxmill::rules
