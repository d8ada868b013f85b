#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "eval/budget.h"
#include "eval/datum.h"
#include "ir/node.h"
#include "schema/signature.h"

namespace onnxmill::eval {

class Frame;

/// All that a kernel sees of one application of an operator. An accessor refuses if it cannot give what is asked.
///
/// By the time a kernel runs, the operands have types that `signature` allows, equal where it says so.
struct Call {
  Op op;
  int opset;
  const schema::Signature& signature;
  std::span<const Attribute> attributes;
  Data inputs;
  Budget& budget;
  /// Where the call stands, for what needs subgraphs or a function body. Null under `apply`.
  const Node* node = nullptr;
  Frame* frame = nullptr;

  size_t output_count() const { return node ? node->outputs().size() : 1; }
  bool wants(size_t output) const { return node ? node->output(output) != nullptr : output == 0; }

  bool has(size_t input) const { return input < inputs.size() && inputs[input].is_present(); }
  const Tensor& tensor(size_t input) const;
  const Sequence& sequence(size_t input) const;
  /// All operands, none omitted.
  std::vector<Tensor> tensors() const;
  /// The one element of an operand.
  int64_t integer(size_t input) const;
  double number(size_t input) const;

  /// The call's own attribute, else the schema's default, else null.
  const Attribute* attribute(std::string_view name) const;
  /// `fallback` serves where this version of the operator has no such attribute, or gives it no default.
  int64_t int_attribute(std::string_view name, int64_t fallback = 0) const;
  float float_attribute(std::string_view name, float fallback = 0) const;
  std::string_view string_attribute(std::string_view name, std::string_view fallback = "") const;
  bool flag(std::string_view name, bool fallback = false) const { return int_attribute(name, fallback ? 1 : 0) != 0; }
  ElementType type_attribute(std::string_view name, ElementType fallback = ElementType::Undefined) const;

  /// The input of that name in this version of the operator; null if there is none or it is omitted.
  const Tensor* named_input(std::string_view name) const;
  /// A list of integers, whether this version has it as an attribute or as an input. Empty if it is omitted.
  std::optional<Ints> find_list(std::string_view name) const;
  Ints list(std::string_view name) const;

  /// Read the elements now, at the budget's expense.
  Ints ints(const Tensor& operand) const;
  std::vector<double> doubles(const Tensor& operand) const;
  Tensor loaded(const Tensor& operand) const;
};

}  // namespace onnxmill::eval
