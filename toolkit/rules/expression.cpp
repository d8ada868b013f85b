#include "rules/expression.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "io/text.h"
#include "ir/numbers.h"
#include "support/quantity.h"
#include "support/text.h"
#include "support/yaml.h"
#include "target/target_file.h"

namespace onnxmill::rules {
namespace {

using Kind = Expression::Kind;

/// It also bounds how deep they nest, and with that the recursion.
constexpr size_t kMaxOperations = 200;

struct Builtin {
  std::string_view name;
  Kind kind;
  bool has_subject;
  size_t operands;
};

constexpr auto kBuiltins = std::to_array<Builtin>({
    {"type", Kind::Type, true, 0},
    {"rank", Kind::Rank, true, 0},
    {"shape", Kind::Shape, true, 0},
    {"dim", Kind::SizeOfAxis, true, 1},
    {"constant", Kind::IsConstant, true, 0},
    {"value", Kind::Value, true, 0},
    {"values", Kind::Values, true, 0},
    {"present", Kind::IsPresent, true, 0},
    {"len", Kind::Length, false, 1},
    {"abs", Kind::Abs, false, 1},
    {"sqrt", Kind::Sqrt, false, 1},
    {"min", Kind::Min, false, 2},
    {"max", Kind::Max, false, 2},
});

bool continues_word(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, const Vocabulary& vocabulary) : text_(text), vocabulary_(vocabulary) {}

  Expression parse() {
    Expression whole = either();
    if (!peek().empty()) fail(peek() == "=" ? "write == to compare" : fmt::format("unexpected \"{}\"", peek()));
    return whole;
  }

 private:
  [[noreturn]] void fail(std::string_view message) const { throw TextError(at_, message); }

  /// A word, a number, a quoted text or a sign; empty at the end.
  std::string_view peek() {
    while (at_ < text_.size() && absl::ascii_isspace(text_[at_])) ++at_;
    const std::string_view rest = text_.substr(at_);
    if (rest.empty()) return rest;
    if (rest[0] == '"' || rest[0] == '\'') {
      const size_t end = rest.find(rest[0], 1);
      if (end == std::string_view::npos) fail("the quotes are not closed");
      return rest.substr(0, end + 1);
    }
    const bool is_number = absl::ascii_isdigit(rest[0]) || rest[0] == '.';
    if (!is_number && !continues_word(rest[0])) {
      const bool is_pair = rest.substr(1).starts_with('=') && std::string_view("=!<>").contains(rest[0]);
      return rest.substr(0, is_pair ? 2 : first_character(rest).value_or(Utf8Character{0, 1}).size);
    }
    const auto continues_number = [&](size_t at) {
      return rest[at] == '.' || ((rest[at] == '-' || rest[at] == '+') && absl::ascii_tolower(rest[at - 1]) == 'e');
    };
    size_t end = 1;
    while (end < rest.size() && (continues_word(rest[end]) || (is_number && continues_number(end)))) ++end;
    return rest.substr(0, end);
  }

  std::string_view pop() {
    const std::string_view token = peek();
    at_ += token.size();
    return token;
  }

  bool take(std::string_view token) { return peek() == token && !pop().empty(); }

  void expect(std::string_view token) {
    if (!take(token)) fail(fmt::format("expected \"{}\"", token));
  }

  void count_operation() {
    if (++operations_ > kMaxOperations) fail(fmt::format("an expression may have {} operations", kMaxOperations));
  }

  template <class... Operands>
  Expression make(Kind kind, Operands... operands) {
    count_operation();
    Expression made{.kind = kind};
    (made.operands.push_back(std::move(operands)), ...);
    return made;
  }

  Expression chain(std::initializer_list<std::pair<std::string_view, Kind>> signs,
                   Expression (ExpressionParser::*operand)()) {
    Expression left = (this->*operand)();
    while (true) {
      const auto* sign = std::ranges::find(signs, peek(), [](const auto& one) { return one.first; });
      if (sign == signs.end()) return left;
      pop();
      left = make(sign->second, std::move(left), (this->*operand)());
    }
  }

  Expression either() { return chain({{"or", Kind::Or}}, &ExpressionParser::both); }
  Expression both() { return chain({{"and", Kind::And}}, &ExpressionParser::negation); }
  Expression sum() { return chain({{"+", Kind::Add}, {"-", Kind::Subtract}}, &ExpressionParser::product); }
  Expression product() {
    return chain({{"*", Kind::Multiply}, {"/", Kind::Divide}, {"%", Kind::Remainder}}, &ExpressionParser::signed_term);
  }

  Expression negation() {
    if (!take("not")) return comparison();
    count_operation();
    return make(Kind::Not, negation());
  }

  Expression comparison() {
    Expression left = sum();
    if (take("==")) return make(Kind::Equal, std::move(left), sum());
    if (take("!=")) return make(Kind::Not, make(Kind::Equal, std::move(left), sum()));
    if (take("<")) return make(Kind::Less, std::move(left), sum());
    if (take(">")) return make(Kind::Less, sum(), std::move(left));
    if (take("<=")) return make(Kind::Not, make(Kind::Less, sum(), std::move(left)));
    if (take(">=")) return make(Kind::Not, make(Kind::Less, std::move(left), sum()));
    if (take("in")) return make(Kind::In, std::move(left), sum());
    if (!take("not")) return left;
    expect("in");
    return make(Kind::Not, make(Kind::In, std::move(left), sum()));
  }

  Expression signed_term() {
    if (take("-")) {
      if (starts_number()) return number(-1);
      count_operation();
      return make(Kind::Subtract, Expression{.constant = {Dim(0)}}, signed_term());
    }
    Expression whole = term();
    for (; take("["); expect("]")) {
      count_operation();
      whole = make(Kind::Index, std::move(whole), either());
    }
    return whole;
  }

  bool starts_number() { return !peek().empty() && (absl::ascii_isdigit(peek()[0]) || peek()[0] == '.'); }

  Expression number(double sign) {
    const auto read = parse_number(peek());
    if (!read) fail(fmt::format("\"{}\" is not a number", peek()));
    const bool is_whole = std::ranges::all_of(pop(), absl::ascii_isdigit) && *read < kExactIntegers;
    return {.constant =
                is_whole ? Answer{Dim(static_cast<int64_t>(sign * *read))} : Answer{Answer::Real{sign * *read}}};
  }

  Expression term() {
    if (starts_number()) return number(1);
    if (peek().starts_with('"') || peek().starts_with('\'')) return {.constant = {std::string(unquoted(pop()))}};
    if (take("@")) return {.kind = Kind::Attribute, .name = known_name(vocabulary_.attributes, "attribute")};
    if (take("(")) {
      count_operation();
      Expression inner = either();
      expect(")");
      return inner;
    }
    if (take("[")) return list();
    if (peek().empty() || !continues_word(peek()[0])) fail("expected a number, a name or a function");
    const size_t start = at_;
    pop();
    const bool is_call = peek() == "(";
    at_ = start;
    return is_call ? call() : word();
  }

  Expression list() {
    Expression items = make(Kind::List);
    while (!take("]")) {
      if (!items.operands.empty() && !take(",")) fail(R"(expected "," or "]")");
      items.operands.push_back(either());
    }
    return items;
  }

  Expression call() {
    const auto* builtin = std::ranges::find(kBuiltins, peek(), &Builtin::name);
    if (builtin == kBuiltins.end()) {
      const std::vector names(std::from_range, kBuiltins | std::views::transform(&Builtin::name));
      fail(fmt::format("unknown function \"{}\"{}", peek(), alternatives(peek(), names)));
    }
    pop();
    expect("(");
    Expression made = make(builtin->kind);
    if (builtin->has_subject) made.subject = subject();
    while (made.operands.size() < builtin->operands) {
      if (made.subject || !made.operands.empty()) expect(",");
      made.operands.push_back(either());
    }
    expect(")");
    return made;
  }

  const Value* subject() {
    const std::vector names(std::from_range, vocabulary_.values | std::views::transform(&Value::name));
    return *std::ranges::find(vocabulary_.values, known_name(names, "value"), &Value::name);
  }

  Expression word() {
    const std::string_view name = peek();
    if (!std::ranges::contains(vocabulary_.sizes, name)) {
      if (name == "true" || name == "false") return {.constant = {pop() == "true"}};
      if (find_type(name)) return {.constant = {*find_type(pop())}};
      if (std::ranges::contains(vocabulary_.values, name, &Value::name))
        fail(fmt::format("{0} is a tensor; ask about it, as in rank({0}), type({0}) or value({0})", name));
      if (std::ranges::contains(vocabulary_.attributes, name)) fail(fmt::format("write the attribute as @{}", name));
    }
    return {.kind = Kind::Size, .name = known_name(vocabulary_.sizes, "dimension")};
  }

  std::string known_name(const std::vector<std::string>& known, std::string_view what) {
    const std::string_view name = unquoted(peek());
    if (!std::ranges::contains(known, name)) {
      const std::vector<std::string_view> names(known.begin(), known.end());
      fail(fmt::format("the match has no {} \"{}\"{}", what, name, alternatives(name, names)));
    }
    pop();
    return std::string(name);
  }

  static std::string_view unquoted(std::string_view token) {
    return token.starts_with('"') || token.starts_with('\'') ? token.substr(1, token.size() - 2) : token;
  }

  std::string_view text_;
  const Vocabulary& vocabulary_;
  size_t at_ = 0;
  size_t operations_ = 0;
};

}  // namespace

std::optional<double> Answer::number() const {
  if (const auto* real = get<Real>()) return real->number;
  return get<Dim>() ? std::optional<double>(get<Dim>()->number()) : std::nullopt;
}

Expression parse_expression(std::string_view text, const Vocabulary& vocabulary) {
  return ExpressionParser(text, vocabulary).parse();
}

void for_each_part(const Expression& expression, const std::function<void(const Expression&)>& visit) {
  visit(expression);
  for (const Expression& operand : expression.operands) for_each_part(operand, visit);
}

}  // namespace onnxmill::rules
