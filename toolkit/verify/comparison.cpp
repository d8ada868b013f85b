#include "verify/comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include "ir/numbers.h"
#include "runtime/tensors.h"

namespace onnxmill::verify {
namespace {

using runtime::Datum;

bool is_complex(ElementType type) { return type == ElementType::Complex64 || type == ElementType::Complex128; }

/// A complex number counts as two real ones along a last axis.
Datum as_real(Datum datum) {
  datum.element = datum.element == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64;
  datum.dims.push_back(2);
  return datum;
}

/// The median of the magnitudes other than zero, which the huge values of a mask do not sway as they would a mean.
double typical_magnitude(const std::vector<double>& values) {
  // Beyond this lie only stand-ins for infinity.
  constexpr double kHuge = 1e30;
  std::vector<double> magnitudes;
  for (const double value : values) {
    if (value != 0 && std::abs(value) < kHuge) magnitudes.push_back(std::abs(value));
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + ((std::ssize(magnitudes) - 1) / 2);
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

bool agree(double expected, double actual, const Tolerance& tolerance) {
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) && std::isnan(actual);
  if (std::isinf(expected) || std::isinf(actual)) return expected == actual;
  return std::abs(actual - expected) <= tolerance.absolute + (tolerance.relative * std::abs(expected));
}

/// Describes the elements for which `differs` is true, if there are any. `contrast` shows the first.
std::optional<std::string> find_differences(const Ints& dims, const std::function<bool(size_t)>& differs,
                                            const std::function<std::string(size_t)>& contrast) {
  const auto total = static_cast<size_t>(element_count(dims).value_or(0));
  size_t count = 0;
  size_t first = 0;
  for (size_t i = 0; i < total; ++i) {
    if (differs(i) && count++ == 0) first = i;
  }
  if (count == 0) return std::nullopt;
  std::vector<size_t> position(dims.size());
  for (size_t axis = dims.size(), rest = first; axis-- > 0; rest /= dims[axis]) position[axis] = rest % dims[axis];
  return fmt::format("differs in {} of {} elements, first at [{}] with {}", count, total, fmt::join(position, ","),
                     contrast(first));
}

std::string unlike(const Datum& expected, const Datum& actual) {
  return fmt::format("is {} instead of {}", describe(actual), describe(expected));
}

}  // namespace

std::optional<std::string> OutputComparison::add(const Datum& expected, const Datum& actual) {
  auto difference = compare(expected, actual);
  if (difference) figures_.matches = false;
  return difference;
}

std::optional<std::string> OutputComparison::compare(const Datum& expected, const Datum& actual) {
  if (expected.kind != actual.kind) return unlike(expected, actual);
  if (expected.kind == Datum::Kind::Tensor) return compare_tensors(expected, actual);
  if (criteria_.types_only) return std::nullopt;
  if (expected.items.size() != actual.items.size()) return unlike(expected, actual);
  std::optional<std::string> first;
  for (size_t i = 0; i < expected.items.size(); ++i) {
    const auto difference = compare(expected.items[i], actual.items[i]);
    if (!difference || first) continue;
    const std::string part = i == 0 ? "keys" : "values";
    first = expected.kind == Datum::Kind::Map ? fmt::format("({}) {}", part, *difference)
                                              : fmt::format("(item {}) {}", i, *difference);
  }
  return first;
}

std::optional<std::string> OutputComparison::compare_tensors(const Datum& expected, const Datum& actual) {
  const bool both_floating = is_floating(expected.element) && is_floating(actual.element);
  if (expected.element != actual.element && !(both_floating && criteria_.precision_may_differ)) {
    return unlike(expected, actual);
  }
  if (criteria_.types_only) return std::nullopt;
  if (expected.dims != actual.dims) return unlike(expected, actual);
  if (is_complex(expected.element)) return compare_tensors(as_real(expected), as_real(actual));
  if (expected.element == ElementType::String) {
    saw_other_ = true;
    return find_differences(
        expected.dims, [&](size_t i) { return expected.strings[i] != actual.strings[i]; },
        [&](size_t i) { return fmt::format(R"("{}" instead of "{}")", actual.strings[i], expected.strings[i]); });
  }

  const std::vector<double> want = to_doubles(to_tensor(expected)).value_or(std::vector<double>());
  const std::vector<double> got = to_doubles(to_tensor(actual)).value_or(std::vector<double>());
  if (want.empty()) return expected == actual || expected.bytes.empty() ? std::nullopt : std::optional("differs");
  measure(want, got);
  if (both_floating) {
    const Tolerance tolerance = tolerance_for(expected.element, actual.element, want);
    return find_differences(
        expected.dims, [&](size_t i) { return !agree(want[i], got[i], tolerance); },
        [&](size_t i) {
          return fmt::format("{:.7g} instead of {:.7g} (rtol {:.2g}, atol {:.2g})", got[i], want[i], tolerance.relative,
                             tolerance.absolute);
        });
  }
  // Doubles tell all integers apart but for the low bits of the widest.
  const bool wide = bit_width(expected.element) == 64;
  return find_differences(
      expected.dims,
      [&](size_t i) {
        return want[i] != got[i] || (wide && std::memcmp(&expected.bytes[8 * i], &actual.bytes[8 * i], 8) != 0);
      },
      [&](size_t i) { return fmt::format("{:.0f} instead of {:.0f}", got[i], want[i]); });
}

Tolerance OutputComparison::tolerance_for(ElementType expected, ElementType actual,
                                          const std::vector<double>& values) const {
  Tolerance defaults = criteria_.least;
  defaults.widen(tolerance_of(expected));
  defaults.widen(tolerance_of(actual));
  // An element near zero carries the rounding of the larger terms that cancelled in it. The floor serves outputs that
  // are all cancellation.
  constexpr double kLeastScale = 0.1;
  const double scale = std::max(typical_magnitude(values), kLeastScale);
  return {criteria_.rtol.value_or(defaults.relative), criteria_.atol.value_or(defaults.absolute * scale)};
}

void OutputComparison::measure(const std::vector<double>& expected, const std::vector<double>& actual) {
  const auto raise = [](double& figure, double value) {
    figure = std::clamp(value, figure, std::numeric_limits<double>::max());
  };
  // The squares of doubles need a wider exponent.
  long double product = 0;
  long double expected_square = 0;
  long double actual_square = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    (std::isnan(expected[i]) ? saw_nan_ : saw_other_) = true;
    if (!std::isfinite(expected[i]) || !std::isfinite(actual[i])) continue;
    const double error = std::abs(actual[i] - expected[i]);
    raise(figures_.max_absolute_error, error);
    if (expected[i] != 0) raise(figures_.max_relative_error, error / std::abs(expected[i]));
    const long double want = expected[i];
    const long double got = actual[i];
    product += want * got;
    expected_square += want * want;
    actual_square += got * got;
  }
  if (expected_square == 0 && actual_square == 0) return;
  const long double norms = std::sqrt(expected_square * actual_square);
  figures_.cosine_similarity =
      std::min(figures_.cosine_similarity, norms > 0 ? static_cast<double>(product / norms) : 0);
}

}  // namespace onnxmill::verify
