#include "passes/quantize/sample_runner.h"

#include <algorithm>
#include <cmath>

#include "ir/conversion.h"
#include "support/error.h"

namespace onnxmill::quantization {
namespace {

constexpr size_t kMaxJudgingSamples = 16;
constexpr int64_t kMaxExcerptElements = 1 << 17;
constexpr int64_t kLeastExcerptElements = 1 << 10;
/// About a third of a second in float32.
constexpr double kQuickWork = 3e10;
/// The error of an output that has another shape, or is no longer finite.
constexpr double kRuined = 2;

struct ErrorSums {
  double error = 0;
  double signal = 0;
  bool is_ruined = false;

  /// Labels count as the share that differs.
  void add(double wanted, double got, bool is_floating) {
    if (is_floating && std::isfinite(wanted) && std::isfinite(got)) {
      error += (got - wanted) * (got - wanted);
      signal += wanted * wanted;
    } else if (is_floating) {
      is_ruined |= wanted != got && !(std::isnan(wanted) && std::isnan(got));
    } else {
      error += wanted == got ? 0 : 1;
      signal += 1;
    }
  }

  double relative(bool is_floating) const {
    if (is_ruined) return kRuined;
    const double share = error == 0 ? 0 : std::min(error / signal, kRuined * kRuined);
    return is_floating ? std::sqrt(share) : share;
  }
};

}  // namespace

SampleRunner::SampleRunner(const runtime::Sampler& sampler, std::span<const std::filesystem::path> patterns,
                           const Model& model)
    : sampler_(sampler), sets_(sampler.find(patterns, model)) {
  if (sets_.empty()) {
    throw ModelError(
        "calibration needs samples; save inputs beside the model as {0}.inputs.0.npz, {0}.inputs.1.npz and "
        "so on, or name them with the option `samples`",
        sampler.place().model.stem().string());
  }
}

SampleRunner::Excerpts SampleRunner::excerpts_of(const runtime::Data& outputs) {
  const int64_t most = std::max(kMaxExcerptElements / std::max<int64_t>(std::ssize(outputs), 1), kLeastExcerptElements);
  Excerpts excerpts;
  for (const auto& [name, datum] : outputs) {
    const int width = bit_width(datum.element) / 8;
    if (datum.kind != runtime::Datum::Kind::Tensor || !is_real_number(datum.element) || width == 0) continue;
    const int64_t count = std::ssize(datum.bytes) / width;
    Excerpt& excerpt =
        excerpts[name] = {datum.dims, is_floating(datum.element), std::vector<double>(std::min(count, most))};
    const int64_t step = count / std::max<int64_t>(std::ssize(excerpt.numbers), 1);
    for (int64_t index = 0; index < std::ssize(excerpt.numbers); ++index) {
      // The second term keeps a step that divides the width from seeing the same few columns.
      const int64_t place = (index * count / std::ssize(excerpt.numbers)) + (index * 7919 % step);
      convert_elements(datum.element, &datum.bytes[place * width], ElementType::Float64, &excerpt.numbers[index], 1);
    }
  }
  return excerpts;
}

void SampleRunner::set_reference(const Model& model, double work) {
  const size_t count = std::min(sets_.size(), kMaxJudgingSamples);
  for (size_t index = 0; index < count; ++index) judging_sets_.push_back(sets_[index * sets_.size() / count]);
  quick_count_ = static_cast<size_t>(std::clamp(kQuickWork / std::max(work, 1.0), 1.0, static_cast<double>(count)));
  sampler_.run(model, judging_sets_,
               [&](const runtime::Data& outputs) { references_.push_back(excerpts_of(outputs)); });
  if (references_.front().empty()) throw ModelError("the model has no output of numbers on which to measure the error");
}

double SampleRunner::error_of(const Model& model, bool is_quick) const {
  std::map<std::string, ErrorSums> sums;
  auto reference = references_.begin();
  const auto sets = std::span(judging_sets_).first(is_quick ? quick_count_ : judging_sets_.size());
  sampler_.run(model, sets, [&](const runtime::Data& outputs) {
    Excerpts excerpts = excerpts_of(outputs);
    for (const auto& [name, wanted] : *reference++) {
      ErrorSums& sum = sums[name];
      sum.is_ruined |= excerpts[name].dims != wanted.dims;
      for (const auto [a, b] : std::views::zip(wanted.numbers, excerpts[name].numbers))
        sum.add(a, b, wanted.is_floating);
    }
  });
  double worst = 0;
  for (const auto& [name, excerpt] : references_.front())
    worst = std::max(worst, sums[name].relative(excerpt.is_floating));
  return worst;
}

}  // namespace onnxmill::quantization
