// The questions about constants that all passes share. Each takes null, for an omitted input, and answers no.
#pragma once

#include <optional>
#include <string_view>

#include "analysis/fact.h"
#include "ir/model.h"

namespace onnxmill {

/// The contents of a true constant: an initializer that the caller cannot override, or a Constant node's output.
std::optional<Tensor> constant_of(const Value* value);
/// The same, or else the default of an input, which is what callers mostly leave there.
inline std::optional<Tensor> stored_in(const Value* value) {
  return value && value->initializer() ? *value->initializer() : constant_of(value);
}
/// The same, or else the contents that the value's fact gives, if all are numbers.
std::optional<Tensor> known_tensor(const Value* value, const Fact& fact);
bool is_constant(const Value* value);
bool is_floating_constant(const Value* value);

/// A constant of rank 0, which never changes a shape that it is broadcast against.
bool is_scalar_constant(const Value* value);
/// The one element of a numeric constant of any rank. Mind that a shape of [1, 1] can raise the rank of a result.
std::optional<double> single_number(const Value* value);

/// Whether it is a constant with elements that all equal `number` in their own type; see `all_equal`.
bool constant_equals(const Value* value, double number);

/// The elements of an int32 or int64 constant.
std::optional<Ints> constant_ints(const Value* value);

/// A list of integers that is an attribute in some opsets and an input in others: `ints_operand(node, "axes")`.
/// Gives an empty list if the node omits it, and nothing if it is not constant.
std::optional<Ints> ints_operand(const Node& node, std::string_view name);

}  // namespace onnxmill
