// Tensors' elements as plain numbers, whatever their type.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ir/conversion.h"
#include "ir/pieces.h"
#include "ir/tensor.h"

namespace onnxmill {

/// Integers from here on are not exact as doubles.
inline constexpr double kExactIntegers = 0x1p53;

/// The elements of a floating, integer or bool tensor, converted as Cast would convert them.
template <class T>
std::vector<T> numbers_as(const Tensor& tensor) {
  std::vector<T> numbers(tensor.count());
  convert_elements(tensor.type(), tensor.bytes().data(), element_type_of<T>(), numbers.data(), numbers.size());
  return numbers;
}

/// Whether `test` holds for any of those. It widens a chunk at a time, perhaps on several threads, and stops early.
template <class T>
bool any_number(const Tensor& tensor, const auto& test) {
  return any_piece(tensor, [&](const std::byte* elements, int64_t count) {
    std::array<T, 512> chunk;
    for (int64_t done = 0; done < count; done += std::ssize(chunk)) {
      const int64_t length = std::min(std::ssize(chunk), count - done);
      const std::byte* source = elements + storage_size(tensor.type(), done);
      convert_elements(tensor.type(), source, element_type_of<T>(), chunk.data(), length);
      if (std::ranges::any_of(std::span(chunk).first(length), std::cref(test))) return true;
    }
    return false;
  });
}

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
