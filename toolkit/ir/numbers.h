// Tensors' elements as plain numbers, whatever their type.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/tensor.h"

namespace onnxmill {

/// Integers from here on are not exact as doubles.
inline constexpr double kExactIntegers = 0x1p53;

/// The elements of a floating, integer or bool tensor; empty for other types. Exact, except for integers beyond 2^53.
std::optional<std::vector<double>> to_doubles(const Tensor& tensor);

/// The elements of an integer or bool tensor; empty for other types, and if an element does not fit.
std::optional<Ints> to_ints(const Tensor& tensor);

/// A floating, integer or bool tensor. Numbers are converted as Cast would convert them.
Tensor tensor_of_doubles(ElementType type, Ints dims, std::span<const double> values);
Tensor tensor_of_ints(ElementType type, Ints dims, std::span<const int64_t> values);

inline Tensor scalar_of(ElementType type, double value) { return tensor_of_doubles(type, {}, {&value, 1}); }

/// `number` as a floating type holds it; nothing if it is out of the type's range.
std::optional<double> held_as(ElementType type, double number);

/// Whether the tensor has elements and each equals `number` as the tensor's own type holds it. So a float 0.1 equals
/// 0.1 but 1e-10 is not 0; no integer equals 0.5; a number that the type would flush to zero or overflow on is matched
/// by nothing, and neither is NaN.
bool all_equal(const Tensor& tensor, double number);

}  // namespace onnxmill
