#include "ir/numbers.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace onnxmill {
namespace {

template <class T>
Tensor tensor_of(ElementType type, Ints dims, std::span<const T> values) {
  return Tensor::filled(type, std::move(dims), [&](std::span<std::byte> bytes) {
    convert_elements(element_type_of<T>(), values.data(), type, bytes.data(), values.size());
  });
}

template <class T>
bool all_equal_as(const Tensor& tensor, T wanted) {
  return !any_number<T>(tensor, [&](T number) { return number != wanted; });
}

}  // namespace

std::optional<std::vector<double>> to_doubles(const Tensor& tensor) {
  if (!is_real_number(tensor.type())) return std::nullopt;
  return numbers_as<double>(tensor);
}

std::optional<Ints> to_ints(const Tensor& tensor) {
  if (!is_integer(tensor.type()) && tensor.type() != ElementType::Bool) return std::nullopt;
  Ints values = numbers_as<int64_t>(tensor);
  const auto wrapped = [](int64_t value) { return value < 0; };
  if (tensor.type() == ElementType::UInt64 && std::ranges::any_of(values, wrapped)) return std::nullopt;
  return values;
}

Tensor tensor_of_doubles(ElementType type, Ints dims, std::span<const double> values) {
  return tensor_of(type, std::move(dims), values);
}

Tensor tensor_of_ints(ElementType type, Ints dims, std::span<const int64_t> values) {
  return tensor_of(type, std::move(dims), values);
}

std::optional<double> held_as(ElementType type, double number) {
  if (bit_width(type) < 8 && !(std::fabs(number) <= number_format(type)->largest))
    return std::nullopt;  // It saturates.
  if (type == ElementType::Float8E8M0 && number < 0) return std::nullopt;
  double storage = 0;
  double held = 0;
  convert_elements(ElementType::Float64, &number, type, &storage, 1,
                   {.saturate = false, .rounding = Narrowing::Rounding::Nearest});
  convert_elements(type, &storage, ElementType::Float64, &held, 1);
  if ((held == 0) != (number == 0) || std::isinf(held) != std::isinf(number)) return std::nullopt;
  return held;
}

bool all_equal(const Tensor& tensor, double number) {
  if (tensor.count() == 0 || !is_real_number(tensor.type())) return false;
  if (is_floating(tensor.type())) {
    const std::optional<double> held = held_as(tensor.type(), number);
    return held && all_equal_as(tensor, *held);
  }
  if (std::trunc(number) != number) return false;
  if (tensor.type() == ElementType::UInt64) {
    return number >= 0 && number < 0x1p64 && all_equal_as(tensor, static_cast<uint64_t>(number));
  }
  return number >= -0x1p63 && number < 0x1p63 && all_equal_as(tensor, static_cast<int64_t>(number));
}

}  // namespace onnxmill
