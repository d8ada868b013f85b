// Floats must pass three tests. The error of the whole tensor finds a small fault that is spread widely; that of each
// row and that of each element find a large fault in one place. Each error is weighed against the size of what it
// covers. Its limit is a floor that follows from the arithmetic, or a multiple of what the original shows against
// itself.
#include "verify/comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <ranges>
#include <vector>

#include "ir/tensor.h"
#include "runtime/tensors.h"
#include "verify/signal.h"

namespace onnxmill::verify {
namespace {

using runtime::Datum;
using Reruns = std::span<const Datum* const>;
using Result = Comparison::Result;

constexpr double kInfinite = std::numeric_limits<double>::infinity();
/// A row or an element may be off by this many times the error that is allowed for the whole.
constexpr double kLocalFactor = 10;
/// Coarse rounding leaves some elements much further off than the rest, and a stray one further still.
constexpr double kCoarseElementFactor = 40;
constexpr size_t kElementsPerStray = 10'000;
/// An element is unstable if other rounding changes it by more than this share, and by more than is allowed anyway.
constexpr double kUnstableShare = 0.02;
/// If noise would excuse a larger error of the whole than this, agreement says nothing.
constexpr double kMostTelling = 0.1;

bool is_complex(ElementType type) { return type == ElementType::Complex64 || type == ElementType::Complex128; }
bool has_same_form(const Datum& a, const Datum& b) {
  return a.kind == b.kind && a.dims == b.dims && a.items.size() == b.items.size();
}

Comparison unlike(Result result, const Datum& expected, const Datum& actual) {
  return {result, fmt::format("is {} instead of {}", describe(actual), describe(expected))};
}

/// "[0,3]". A complex number counts as two of the `total` elements.
std::string position_of(size_t index, const Ints& dims, size_t total) {
  size_t rest = index / (total / static_cast<size_t>(element_count(dims).value_or(1)));
  std::vector<size_t> position(dims.size());
  for (size_t axis = dims.size(); axis-- > 0; rest /= dims[axis]) position[axis] = rest % dims[axis];
  return fmt::format("[{}]", fmt::join(position, ","));
}

/// The elements that differ.
struct Differences {
  size_t count = 0;
  size_t first = 0;

  void add(size_t index) {
    if (count++ == 0) first = index;
  }

  std::string describe(const Ints& dims, size_t total, std::string_view contrast) const {
    return fmt::format("differs in {} of {} elements, first at {} with {}", count, total,
                       position_of(first, dims, total), contrast);
  }
};

/// The elements in which any rerun strays from the original.
class Instability {
 public:
  explicit Instability(size_t total) : is_unstable_(total) {}

  void add_rerun(const std::function<bool(size_t)>& strays) {
    size_t count = 0;
    for (size_t i = 0; i < is_unstable_.size(); ++i) {
      if (!strays(i)) continue;
      is_unstable_[i] = true;
      ++count;
    }
    most_in_one_rerun_ = std::max(most_in_one_rerun_, count);
  }

  bool covers(size_t index) const { return is_unstable_[index]; }
  /// Too little is left for agreement to mean much.
  bool covers_nearly_all() const {
    return 10 * static_cast<size_t>(std::ranges::count(is_unstable_, true)) > 9 * is_unstable_.size();
  }
  /// Where results jump, each rounding makes others jump, so the new model gets as many jumps as a rerun had.
  size_t allowed_jumps(const Criteria& criteria) const { return criteria.can_jump ? most_in_one_rerun_ : 0; }

 private:
  std::vector<bool> is_unstable_;
  size_t most_in_one_rerun_ = 0;
};

class FloatComparison {
 public:
  FloatComparison(const Datum& expected, const Datum& actual, const Criteria& criteria)
      : criteria_(criteria),
        arithmetic_(std::max({criteria.arithmetic, arithmetic_of(expected.element), arithmetic_of(actual.element)})),
        dims_(expected.dims),
        want_(numbers_in(expected)),
        got_(numbers_in(actual)),
        unstable_(want_.size()) {}

  Comparison by_tolerances() const {
    // An element near zero carries the rounding of the larger terms that cancelled in it.
    constexpr double kLeastScale = 0.1;
    const double rtol = criteria_.rtol.value_or(arithmetic_.rtol);
    const double atol = criteria_.atol.value_or(arithmetic_.atol * std::max(median_magnitude(want_), kLeastScale));
    Differences differences;
    for (size_t i = 0; i < want_.size(); ++i) {
      const bool agrees = std::isfinite(want_[i]) ? std::abs(got_[i] - want_[i]) <= atol + (rtol * std::abs(want_[i]))
                                                  : is_same(want_[i], got_[i]);
      if (!agrees) differences.add(i);
    }
    if (differences.count == 0) return {};
    return {Result::Mismatches, describe(differences, fmt::format(" (rtol {:.2g}, atol {:.2g})", rtol, atol))};
  }

  Comparison by_size_of_error(Reruns reruns) {
    least_signal_ = std::max(criteria_.least_signal, arithmetic_.smallest);
    // Most probabilities of a distribution are next to nothing, and it matters little what they are.
    scale_ = std::max(
        are_distributions(want_, dims_.empty() ? 1 : dims_.back()) ? root_mean_square(want_) : median_magnitude(want_),
        least_signal_);

    const double floor = criteria_.leniency * criteria_.error.value_or(arithmetic_.error);
    const Noise noise = measure_noise(reruns, std::max(kUnstableShare, kLocalFactor * floor));
    const double allowed_locally = std::max(element_limit(floor), kNoiseFactor * noise.local);
    const double allowed = std::max(floor, kNoiseFactor * noise.whole);

    Differences lost;
    Differences far_off;
    for (size_t i = 0; i < want_.size(); ++i) {
      const double error = local_error(i, got_[i]);
      if (error <= allowed_locally) continue;
      if (error == kInfinite && !noise.changes_finiteness) lost.add(i);
      if (!unstable_.covers(i)) far_off.add(i);
    }
    if (lost.count > 0) return {Result::Differs, describe(lost), noise.whole};
    if (criteria_.needs_finite_original && only_original_leaves_range()) return {};
    // Jumps are left out of the errors of rows and of the whole. The strays of coarse rounding count there.
    const bool are_jumps = far_off.count <= unstable_.allowed_jumps(criteria_);
    const bool are_strays = !are_jumps && arithmetic_.is_coarse() && far_off.count <= want_.size() / kElementsPerStray;
    const Errors errors = errors_of(got_, are_strays ? std::numeric_limits<double>::max() : allowed_locally);
    const bool drowns_in_noise = allowed > std::max(floor, kMostTelling) && errors.whole <= allowed;
    if (drowns_in_noise || unstable_.covers_nearly_all()) return {.result = Result::Unstable, .noise = noise.overall};
    if (!are_jumps && !are_strays) return {Result::Differs, describe(far_off), noise.whole};
    const auto exceeds = [&](double error, double limit, std::string_view place) {
      const std::string words =
          fmt::format("differs by a relative error of {:.2g}{} (the limit is {:.2g})", error, place, limit);
      return Comparison{Result::Differs, words, noise.whole};
    };
    if (errors.whole > allowed) return exceeds(errors.whole, allowed, "");
    if (const double limit = std::max(kLocalFactor * floor, kNoiseFactor * noise.row); errors.worst_row > limit) {
      return exceeds(errors.worst_row, limit,
                     " in the row that starts at " + position_of(errors.worst_row_start, dims_, want_.size()));
    }
    return {.noise = noise.whole};
  }

 private:
  struct Errors {
    double whole = 0;
    double worst_row = 0;
    size_t worst_row_start = 0;
  };

  struct Noise {
    double local = 0;    ///< Of the stable elements.
    double row = 0;      ///< Of the stable elements.
    double whole = 0;    ///< Of the stable elements.
    double overall = 0;  ///< Of all.
    bool changes_finiteness = false;
  };

  double element_limit(double floor) const {
    // Quantizing can move a lone peak to its neighbour. Such elements count towards their row and the whole.
    if (criteria_.is_lossy && arithmetic_ == kQuantized) return std::numeric_limits<double>::max();
    return (arithmetic_.is_coarse() ? kCoarseElementFactor : kLocalFactor) * floor;
  }

  /// Its numbers near the edge of the range have then lost digits, by which the new model's cannot be judged.
  bool only_original_leaves_range() const {
    return std::ranges::any_of(std::views::iota(size_t{0}, want_.size()),
                               [&](size_t i) { return std::isinf(want_[i]) && std::isfinite(got_[i]); });
  }

  bool is_same(double want, double got) const {
    return want == got || (std::isnan(want) && std::isnan(got)) ||
           (criteria_.needs_finite_original && !std::isfinite(want));
  }

  /// Infinite if a number became NaN or an infinity, or the reverse.
  double local_error(size_t index, double got) const {
    const double want = want_[index];
    if (is_signal(want) && std::isfinite(got)) return std::abs(got - want) / (std::abs(want) + scale_);
    // What stands in for infinity in a mask needs only to be as far out as float16 reaches.
    constexpr double kLargestFloat16 = 65504;
    if (is_same(want, got) || (criteria_.is_lossy && !is_signal(want) &&
                               got * std::copysign(1.0, want) >= kLargestFloat16 && std::isfinite(want)))
      return 0;
    return std::isfinite(want) && std::isfinite(got) ? std::abs((got / want) - 1) : kInfinite;
  }

  /// Over the stable elements whose own errors are within `most_local`.
  Errors errors_of(const std::vector<double>& got, double most_local) const {
    // A shorter row is no steadier than its elements.
    constexpr double kShortestRow = 8;
    const size_t length = dims_.empty() ? 1 : dims_.back();
    Errors errors;
    double all_error_squares = 0;
    double all_signal_squares = 0;
    double all_count = 0;
    for (size_t start = 0; start < want_.size(); start += length) {
      double error_squares = 0;
      double signal_squares = 0;
      double count = 0;
      for (size_t i = start; i < start + length; ++i) {
        if (!is_signal(want_[i]) || unstable_.covers(i) || local_error(i, got[i]) > most_local) continue;
        error_squares += (got[i] - want_[i]) * (got[i] - want_[i]);
        signal_squares += want_[i] * want_[i];
        ++count;
      }
      all_error_squares += error_squares;
      all_signal_squares += signal_squares;
      all_count += count;
      const double row_error =
          count < kShortestRow ? 0 : std::sqrt(error_squares / (signal_squares + (count * scale_ * scale_)));
      if (row_error > errors.worst_row) errors = {.worst_row = row_error, .worst_row_start = start};
    }
    if (all_error_squares > 0)
      errors.whole =
          std::sqrt(all_error_squares / std::max(all_signal_squares, all_count * least_signal_ * least_signal_));
    return errors;
  }

  Noise measure_noise(Reruns reruns, double unstable_from) {
    Noise noise;
    std::vector<std::vector<double>> runs;
    for (const Datum* rerun : reruns) {
      runs.push_back(numbers_in(*rerun));
      noise.overall = std::max(noise.overall, errors_of(runs.back(), std::numeric_limits<double>::max()).whole);
    }
    for (const std::vector<double>& run : runs) {
      unstable_.add_rerun([&](size_t i) { return local_error(i, run[i]) > unstable_from; });
    }
    for (const std::vector<double>& run : runs) {
      const Errors errors = errors_of(run, unstable_from);
      noise.whole = std::max(noise.whole, errors.whole);
      noise.row = std::max(noise.row, errors.worst_row);
      for (size_t i = 0; i < run.size(); ++i) {
        const double error = local_error(i, run[i]);
        noise.changes_finiteness |= error == kInfinite;
        if (!unstable_.covers(i)) noise.local = std::max(noise.local, error);
      }
    }
    return noise;
  }

  std::string describe(const Differences& differences, std::string_view note = "") const {
    const size_t i = differences.first;
    return differences.describe(dims_, want_.size(),
                                fmt::format("{:.7g} instead of {:.7g}{}", got_[i], want_[i], note));
  }

  const Criteria& criteria_;
  Arithmetic arithmetic_;
  const Ints& dims_;
  std::vector<double> want_;
  std::vector<double> got_;
  Instability unstable_;
  double least_signal_ = 0;
  double scale_ = 0;  ///< What the error of an element is weighed against, along with its own size.
};

/// Integers, bools or strings.
class ExactElements {
 public:
  explicit ExactElements(const Datum& datum) : datum_(datum), numbers_(numbers_in(datum)) {}

  size_t size() const { return std::max(numbers_.size(), datum_.strings.size()); }

  bool equals(const ExactElements& other, size_t i) const {
    if (numbers_.empty()) return datum_.strings[i] == other.datum_.strings[i];
    // Doubles tell all integers apart but for the low bits of the widest.
    if (bit_width(datum_.element) < 64) return numbers_[i] == other.numbers_[i];
    return std::memcmp(&datum_.bytes[8 * i], &other.datum_.bytes[8 * i], 8) == 0;
  }

  std::string show(size_t i) const {
    return numbers_.empty() ? fmt::format(R"("{}")", datum_.strings[i]) : fmt::format("{:.0f}", numbers_[i]);
  }

 private:
  const Datum& datum_;
  std::vector<double> numbers_;
};

Comparison compare_exact(const Datum& expected, const Datum& actual, Reruns reruns, const Criteria& criteria) {
  const ExactElements want(expected);
  const ExactElements got(actual);
  Instability unstable(want.size());
  for (const Datum* rerun : reruns) {
    const ExactElements other(*rerun);
    unstable.add_rerun([&](size_t i) { return !want.equals(other, i); });
  }
  Differences differences;
  for (size_t i = 0; i < want.size(); ++i) {
    if (!unstable.covers(i) && !want.equals(got, i)) differences.add(i);
  }
  if (unstable.covers_nearly_all()) return {.result = Result::Unstable, .noise = 1};
  // Lost precision tips some close choices the other way.
  const double share = criteria.is_lossy && criteria.can_jump
                           ? criteria.leniency * criteria.error.value_or(criteria.arithmetic.error)
                           : 0;
  const auto tipped = static_cast<size_t>(share * static_cast<double>(want.size()));
  if (differences.count <= std::max(tipped, unstable.allowed_jumps(criteria))) return {};
  const std::string contrast =
      fmt::format("{} instead of {}", got.show(differences.first), want.show(differences.first));
  return {criteria.can_jump ? Result::Differs : Result::Mismatches,
          differences.describe(expected.dims, want.size(), contrast)};
}

Comparison compare_items(const Datum& expected, const Datum& actual, Reruns reruns, const Criteria& criteria) {
  Comparison worst;
  for (size_t i = 0; i < expected.items.size(); ++i) {
    std::vector<const Datum*> items;
    for (const Datum* rerun : reruns) items.push_back(&rerun->items[i]);
    Comparison item = compare(expected.items[i], actual.items[i], items, criteria);
    if (item.result <= worst.result) continue;
    const std::string key_or_value = i == 0 ? "keys" : "values";
    item.difference = fmt::format(
        "({}) {}", expected.kind == Datum::Kind::Map ? key_or_value : fmt::format("item {}", i), item.difference);
    worst = std::move(item);
  }
  return worst;
}

}  // namespace

Comparison compare(const Datum& expected, const Datum& actual, Reruns reruns, const Criteria& criteria) {
  if (expected == actual) return {};
  const bool both_floating = is_floating(expected.element) && is_floating(actual.element);
  if (expected.kind != actual.kind || (expected.element != actual.element && !(both_floating && criteria.is_lossy))) {
    return unlike(Result::Mismatches, expected, actual);
  }
  if (criteria.types_only) return {};

  std::vector<const Datum*> alike(reruns.begin(), reruns.end());
  const bool form_varies =
      std::erase_if(alike, [&](const Datum* rerun) { return !has_same_form(expected, *rerun); }) > 0;
  const Comparison unstable{.result = Result::Unstable, .noise = 1};
  if (!has_same_form(expected, actual)) {
    if (!criteria.can_jump) return unlike(Result::Mismatches, expected, actual);
    // Where nothing of the original's value is stable, its form is not to be trusted either.
    const bool is_chaotic =
        !alike.empty() && compare(expected, *alike.back(), alike, criteria).result == Result::Unstable;
    return form_varies || is_chaotic ? unstable : unlike(Result::Differs, expected, actual);
  }

  Comparison comparison;
  if (expected.kind != Datum::Kind::Tensor) {
    comparison = compare_items(expected, actual, alike, criteria);
  } else if (both_floating || is_complex(expected.element)) {
    FloatComparison floats(expected, actual, criteria);
    comparison = criteria.rtol || criteria.atol ? floats.by_tolerances() : floats.by_size_of_error(alike);
  } else {
    comparison = compare_exact(expected, actual, alike, criteria);
  }
  return comparison.result == Result::Differs && form_varies && criteria.can_jump ? unstable : comparison;
}

}  // namespace onnxmill::verify
