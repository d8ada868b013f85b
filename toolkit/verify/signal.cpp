#include "verify/signal.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "ir/conversion.h"
#include "ir/tensor.h"

namespace onnxmill::verify {
namespace {

/// For an estimate. It is a prime, so that it does not keep meeting the same column.
size_t stride_for(size_t count) { return count > 100'000 ? 101 : 1; }

}  // namespace

std::vector<double> numbers_in(const runtime::Datum& datum) {
  using enum ElementType;
  ElementType type = datum.element;
  auto count = static_cast<size_t>(element_count(datum.dims).value_or(0));
  if (type == Complex64 || type == Complex128) {
    type = type == Complex64 ? Float32 : Float64;
    count *= 2;
  }
  if (!is_real_number(type)) return {};
  std::vector<double> numbers(count);
  convert_elements(type, datum.bytes.data(), Float64, numbers.data(), count);
  return numbers;
}

double root_mean_square(std::span<const double> values) {
  double squares = 0;
  size_t count = 0;
  for (const double value : values) {
    if (!is_signal(value)) continue;
    squares += value * value;
    ++count;
  }
  return count == 0 ? 0 : std::sqrt(squares / static_cast<double>(count));
}

double median_magnitude(std::span<const double> values) {
  const size_t stride = stride_for(values.size());
  std::vector<double> magnitudes;
  for (size_t i = 0; i < values.size(); i += stride) {
    if (values[i] != 0 && is_signal(values[i])) magnitudes.push_back(std::abs(values[i]));
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + ((std::ssize(magnitudes) - 1) / 2);
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

double median_magnitude(const runtime::Datum& datum) {
  const auto width = static_cast<size_t>(bit_width(datum.element) / 8);
  if (width == 0 || !is_real_number(datum.element)) return median_magnitude(numbers_in(datum));
  std::vector<double> some;
  const size_t stride = width * stride_for(datum.bytes.size() / width);
  for (size_t at = 0; at < datum.bytes.size(); at += stride) {
    convert_elements(datum.element, &datum.bytes[at], ElementType::Float64, &some.emplace_back(), 1);
  }
  return median_magnitude(some);
}

bool are_distributions(std::span<const double> values, size_t length) {
  if (length < 2 || values.empty()) return false;
  return std::ranges::all_of(values | std::views::chunk(length), [](const auto& row) {
    return std::ranges::all_of(row, [](double value) { return value >= 0; }) &&
           std::abs(std::ranges::fold_left(row, 0.0, std::plus()) - 1) < 1e-2;
  });
}

}  // namespace onnxmill::verify
