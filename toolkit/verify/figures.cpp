#include "verify/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "support/text.h"
#include "verify/signal.h"

namespace onnxmill::verify {
namespace {

/// A figure must stay finite, since JSON has no other numbers.
void raise(double& figure, double value) {
  if (value > figure) figure = std::min(value, std::numeric_limits<double>::max());
}

void raise(std::optional<double>& figure, double value) { raise(figure ? *figure : figure.emplace(), value); }

/// The logarithms of the probabilities that a row of logits or of probabilities stands for.
void to_log_probabilities(std::span<const double> row, bool is_distribution, std::vector<double>& logs) {
  // A probability that was rounded to zero would make the divergence infinite.
  constexpr double kLeastProbability = 1e-12;
  logs.assign(row.begin(), row.end());
  if (is_distribution) {
    for (double& value : logs) value = std::log(std::max(value, kLeastProbability));
  }
  const double largest = std::ranges::max(logs);
  double sum = 0;
  for (const double value : logs) sum += std::exp(value - largest);
  const double offset = largest + std::log(sum);
  for (double& value : logs) value = std::max(value - offset, std::log(kLeastProbability));
}

}  // namespace

void FigureMeter::add(const runtime::Datum& expected, const runtime::Datum& actual, double least_signal) {
  if (expected.dims != actual.dims || expected.items.size() != actual.items.size()) return;
  if (saw_other_ && !holds_scores_ && expected == actual) return;
  for (size_t i = 0; i < expected.items.size(); ++i) add(expected.items[i], actual.items[i], least_signal);
  saw_other_ |= !expected.strings.empty();
  const std::vector<double> want = numbers_in(expected);
  const std::vector<double> got = numbers_in(actual);
  if (want.empty() || want.size() != got.size()) return;
  add_errors(want, got, least_signal);
  if (holds_scores_ && could_be_scores(expected)) add_scores(want, got, expected.dims.back());
}

void FigureMeter::add_noise(double noise) { raise(figures_.noise, noise); }

void FigureMeter::add_errors(std::span<const double> want, std::span<const double> got, double least_signal) {
  double product = 0;
  double want_squares = 0;
  double got_squares = 0;
  double error_squares = 0;
  double count = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    (std::isnan(want[i]) ? saw_nan_ : saw_other_) = true;
    if (!std::isfinite(want[i]) || !std::isfinite(got[i])) continue;
    const double error = std::abs(got[i] - want[i]);
    raise(figures_.max_absolute_error, error);
    if (want[i] != 0) raise(figures_.max_relative_error, error / std::abs(want[i]));
    if (!is_signal(want[i]) || !is_signal(got[i])) continue;
    product += want[i] * got[i];
    want_squares += want[i] * want[i];
    got_squares += got[i] * got[i];
    error_squares += error * error;
    ++count;
  }
  if (error_squares == 0) return;
  const double least_squares = count * least_signal * least_signal;
  const double signal_squares = std::max(want_squares, least_squares);
  raise(figures_.relative_error, signal_squares > 0 ? std::sqrt(error_squares / signal_squares) : 1);
  // The direction of what is next to nothing says nothing.
  if (std::max(want_squares, got_squares) < least_squares) return;
  const double norms = std::sqrt(want_squares) * std::sqrt(got_squares);
  figures_.cosine_similarity = std::min(figures_.cosine_similarity, norms > 0 ? product / norms : 0);
}

void FigureMeter::add_scores(std::span<const double> want, std::span<const double> got, size_t classes) {
  const bool is_distribution = are_distributions(want, classes);
  std::vector<double> p;
  std::vector<double> q;
  for (size_t start = 0; start < want.size(); start += classes) {
    const std::span want_row = want.subspan(start, classes);
    const std::span got_row = got.subspan(start, classes);
    to_log_probabilities(want_row, is_distribution, p);
    to_log_probabilities(got_row, is_distribution, q);
    double divergence = 0;
    for (size_t i = 0; i < classes; ++i) divergence += std::exp(p[i]) * (p[i] - q[i]);
    if (!std::isfinite(divergence)) continue;
    divergence_ += std::max(divergence, 0.0);
    agreeing_rows_ +=
        want_row[std::ranges::max_element(got_row) - got_row.begin()] == std::ranges::max(want_row) ? 1 : 0;
    ++rows_;
    figures_.top1_agreement = agreeing_rows_ / rows_;
    figures_.kl_divergence = divergence_ / rows_;
  }
}

bool could_be_scores(const runtime::Datum& value) {
  return is_floating(value.element) && !value.dims.empty() && value.dims.back() >= 2;
}

bool is_known_as_scores(const std::string& name, const runtime::Datum& value) {
  return could_be_scores(value) &&
         (lower_case(name).contains("logit") || are_distributions(numbers_in(value), value.dims.back()));
}

std::optional<std::string> broken_limit(const OutputFigures& figures, const LossLimits& limits) {
  const auto breach = [](std::string_view figure, double value, std::string_view key, double limit) {
    return fmt::format("has {} of {:.6g} (`{}` is {})", figure, value, key, limit);
  };
  if (limits.max_error && figures.relative_error.value_or(0) > *limits.max_error) {
    return breach("a relative error", figures.relative_error.value_or(0), "max_error", *limits.max_error);
  }
  if (limits.min_cosine && figures.cosine_similarity < *limits.min_cosine) {
    return breach("a cosine similarity", figures.cosine_similarity, "min_cosine", *limits.min_cosine);
  }
  if (limits.min_top1 && figures.top1_agreement && *figures.top1_agreement < *limits.min_top1) {
    return breach("a top-1 agreement", *figures.top1_agreement, "min_top1", *limits.min_top1);
  }
  if (limits.max_kl && figures.kl_divergence && *figures.kl_divergence > *limits.max_kl) {
    return breach("a KL divergence", *figures.kl_divergence, "max_kl", *limits.max_kl);
  }
  return std::nullopt;
}

}  // namespace onnxmill::verify
