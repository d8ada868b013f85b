// A user's rewrite rule, read and checked. docs/rules.md describes the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/text.h"
#include "rules/expression.h"
#include "rules/literal.h"

namespace onnxmill::rules {

/// The match or the replacement.
struct Side {
  Fragment text;
  std::vector<std::optional<Literal>> literals;  ///< By value.
  std::vector<const Node*> nodes;                ///< In order, without the Constant nodes.

  const Graph& graph() const { return text.model->graph(); }
  int opset() const { return text.model->opset(); }
  /// Null unless the value is a constant. Takes null.
  const Literal* literal(const Value* value) const {
    return value && literals[value->id()] ? &*literals[value->id()] : nullptr;
  }
};

/// How the search gets to one node of the match.
struct SearchStep {
  const Node* node;
  /// A value that earlier steps have found, and that the node gives or reads. Null for the root.
  const Value* link = nullptr;

  bool goes_to_producer() const { return link->producer() == node; }
};

struct Condition {
  std::string text;
  Expression expression;
};

/// An input or attribute that an example gives.
struct ExampleInput {
  ElementType element = ElementType::Undefined;
  Ints dims;
  std::optional<Tensor> contents;
};

/// Either a whole model, or values for the match's inputs and bound attributes.
struct Example {
  std::string where;
  std::shared_ptr<const Model> model;
  std::map<std::string, ExampleInput> inputs;
  std::map<std::string, Answer> attributes;
};

struct Rule {
  std::string name;
  std::string where;      ///< "file:line:column".
  uint64_t identity = 0;  ///< A hash of its two sides, by which it is known again in another pass.
  bool is_approximate = false;
  /// It is meant to give the same results in standard operators, but they may differ in their last bits.
  bool is_inexact = false;
  Side match;
  Side replacement;
  std::vector<SearchStep> search;       ///< The root first.
  std::vector<const Value*> optional;   ///< Inputs of the match that a model may omit.
  std::vector<const Value*> arguments;  ///< For each input of the replacement, that of the match.
  std::vector<const Value*> results;    ///< For each output of the match, that of the replacement.
  std::vector<Condition> conditions;
  std::map<std::string, Expression> computed;  ///< Attributes for the replacement.
  std::vector<Example> examples;

  const Node& root() const { return *search.front().node; }
};

/// The type that the text gives a value, or null.
const Type* declared_type(const Value& value);

}  // namespace onnxmill::rules
