#include "schema/declaration.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>
#include <ranges>
#include <stdexcept>

namespace onnxmill::schema {
namespace {

auto words_of(std::string_view text, char separator = ' ') {
  return std::views::split(text, separator) | std::views::filter([](const auto& word) { return !word.empty(); }) |
         std::views::transform([](const auto& word) { return std::string_view(word); });
}

/// What comes before the first of `marks`, and what comes after it.
std::pair<std::string_view, std::string_view> cut_at(std::string_view word, std::string_view marks) {
  const size_t at = std::min(word.find_first_of(marks), word.size());
  return {word.substr(0, at), word.substr(std::min(at + 1, word.size()))};
}

uint64_t types_named(std::string_view list) {
  uint64_t types = 0;
  for (const std::string_view name : words_of(list, ',')) {
    uint64_t named = name == "floats" ? types_named("float,double,float16,bfloat16") : 0;
    for (int number = 1; const auto element = element_type_from(number); ++number) {
      if (name_of(*element) == name) named = uint64_t{1} << number;
    }
    if (named == 0) throw std::logic_error("an operator is declared with the unknown type " + std::string(name));
    types |= named;
  }
  return types;
}

/// For each type variable, a parameter of that type.
using TypeVariables = std::map<std::string, Parameter, std::less<>>;

Parameter parse_parameter(std::string_view word, const TypeVariables& variables) {
  const auto [marked_name, type] = cut_at(word, ":");
  const auto variable = variables.find(type);
  Parameter parameter = variable == variables.end() ? Parameter{.tensor_types = types_named(type)} : variable->second;
  parameter.name = cut_at(marked_name, "?*").first;
  parameter.type_variable = type;
  parameter.arity = marked_name.ends_with('?') ? Parameter::Arity::Optional : Parameter::Arity::Single;
  parameter.homogeneous = !marked_name.ends_with('*');
  if (!parameter.homogeneous) parameter.arity = Parameter::Arity::Variadic;
  return parameter;
}

/// The least and the most values that a node may have for these.
std::pair<size_t, size_t> counts_for(const std::vector<Parameter>& parameters) {
  size_t least = parameters.size();
  while (least > 0 && parameters[least - 1].arity == Parameter::Arity::Optional) --least;
  const bool is_open = parameters.back().arity == Parameter::Arity::Variadic;
  return {least, is_open ? std::numeric_limits<int>::max() : parameters.size()};
}

void set_operands(Signature& signature, std::string_view operands, const TypeVariables& variables) {
  signature.inputs.clear();
  signature.outputs.clear();
  std::vector<Parameter>* list = &signature.inputs;
  for (const std::string_view word : words_of(operands)) {
    if (word == "->") {
      list = &signature.outputs;
    } else {
      list->push_back(parse_parameter(word, variables));
    }
  }
  std::tie(signature.min_inputs, signature.max_inputs) = counts_for(signature.inputs);
  std::tie(signature.min_outputs, signature.max_outputs) = counts_for(signature.outputs);
}

template <class Number>
Number parse_number(std::string_view text) {
  Number number{};
  std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), number);
  return number;
}

AttributeSpec parse_attribute(std::string_view word) {
  using enum AttributeType;
  const std::map<std::string_view, AttributeType> types = {{"int", Int},   {"float", Float},   {"string", String},
                                                           {"ints", Ints}, {"floats", Floats}, {"strings", Strings}};
  const auto [marked_name, rest] = cut_at(word, ":");
  const auto [type_name, text] = cut_at(rest, "=");
  const AttributeType type = types.at(type_name);
  AttributeValue value;
  if (!text.empty() && type == Int) value = parse_number<int64_t>(text);
  if (!text.empty() && type == Float) value = parse_number<float>(text);
  if (!text.empty() && type == String) value = std::string(text);
  return {Attribute(std::string(cut_at(marked_name, "!").first), std::move(value)), type, marked_name.ends_with('!')};
}

}  // namespace

const Declaration* find_declaration(Op op, int opset) {
  for (const Declaration& each :
       (has(op, Trait::Standard) ? recent_declarations() : foreign_declarations()) | std::views::reverse) {
    if (each.op == op && each.version <= opset) return &each;
  }
  return nullptr;
}

Signature to_signature(const Declaration& declaration, const Signature* earlier) {
  Signature result = earlier ? *earlier : Signature{.has_function_body = has(declaration.op, Trait::Standard)};
  result.op = declaration.op;
  result.since_version = declaration.version;

  const auto for_each_parameter = [&](const auto& visit) {
    std::ranges::for_each(result.inputs, visit);
    std::ranges::for_each(result.outputs, visit);
  };
  TypeVariables variables;
  for_each_parameter([&](const Parameter& parameter) { variables.emplace(parameter.type_variable, parameter); });
  for (const std::string_view word : words_of(declaration.types)) {
    const auto [name, list] = cut_at(word, "=+");
    uint64_t& types = variables[std::string(name)].tensor_types;
    types = (word.contains('+') ? types : 0) | types_named(list);
  }
  for_each_parameter([&](Parameter& each) { each.tensor_types = variables.at(each.type_variable).tensor_types; });

  if (!declaration.operands.empty()) set_operands(result, declaration.operands, variables);
  result.attributes.append_range(words_of(declaration.attributes) | std::views::transform(parse_attribute));
  return result;
}

}  // namespace onnxmill::schema
