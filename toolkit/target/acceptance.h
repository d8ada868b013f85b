// Holds a model against a target.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/fact.h"
#include "ir/model.h"
#include "target/spellings.h"
#include "target/target.h"

namespace onnxmill {

/// One reason for which a runtime would not run a model.
struct Rejection {
  /// An operator, or "model", "input", "output" or "value". With `reason`, it is alike for all places of one kind.
  std::string subject;
  std::string reason;
  std::string remedy;
  std::string place;  ///< Such as `Conv node "stem"`.
  const Node* node = nullptr;
  /// Other operators might do what this one does not. That is no way round a limit of all tensors.
  bool is_about_operator = false;
  /// Set if the reason is the element type of this operand.
  const Value* mistyped = nullptr;
};

/// What is not known, such as the type behind a custom operator, is accepted. Make a new one after the facts changed.
class Acceptance {
 public:
  Acceptance(const Target& target, FactOf fact) : target_(target), fact_(std::move(fact)) {}

  std::optional<Rejection> of(const Node& node);
  /// In the order of the file.
  std::vector<Rejection> of(const Model& model);
  /// Whether the node would run at that opset, as far as the opset decides it.
  bool runs_at(const Node& node, int opset) const;

 private:
  /// What a value depends on; each includes those before it.
  enum class Source : uint8_t { Constants, Shapes, Data };

  std::optional<Rejection> of_operator(const Node& node);
  std::optional<Rejection> of_form(const Node& node, const OperatorForm& form);
  std::optional<Rejection> of_operands(const Node& node, const OperatorForm& form);
  std::optional<Rejection> of_tensors(const Node& node) const;
  std::optional<Rejection> of_spelling(const Node& node) const;
  bool joins_unproven_sizes(const Node& node) const;
  std::optional<Rejection> of_branches(const Node& node) const;
  std::optional<Rejection> of_port(const Port& port) const;
  Source source_of(const Value* value);

  const Target& target_;
  FactOf fact_;
  std::unordered_map<const Value*, Source> sources_;
};

}  // namespace onnxmill
