#include "verify/signal.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "ir/conversion.h"
#include "ir/tensor.h"

namespace onnxmill::verify {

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
  // The stride is a prime, so that it does not keep meeting the same column.
  const size_t stride = values.size() > 1'000'000 ? 101 : 1;
  std::vector<double> magnitudes;
  for (size_t i = 0; i < values.size(); i += stride) {
    if (values[i] != 0 && is_signal(values[i])) magnitudes.push_back(std::abs(values[i]));
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + ((std::ssize(magnitudes) - 1) / 2);
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

bool are_distributions(std::span<const double> values, size_t length) {
  if (length < 2 || values.empty()) return false;
  return std::ranges::all_of(values | std::views::chunk(length), [](const auto& row) {
    return std::ranges::all_of(row, [](double value) { return value >= 0; }) &&
           std::abs(std::ranges::fold_left(row, 0.0, std::plus()) - 1) < 1e-2;
  });
}

}  // namespace onnxmill::verify
