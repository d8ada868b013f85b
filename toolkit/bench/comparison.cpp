#include "bench/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "bench/pipeline_differences.h"
#include "bench/statistics.h"

namespace onnxmill::bench {
namespace {

/// The accepted chance of any false alarm in a whole comparison.
constexpr double kSignificance = 0.01;
/// A change that the repetitions cannot reveal as noise, since it lasts for a whole run, may be this large.
constexpr double kLastingNoise = 0.05;
/// Or this many times the scatter of the repetitions. A benchmark that waits for memory has such noise, and the
/// calibration does not show it.
constexpr double kLastingScatters = 2;
/// Load slows some benchmarks more than the calibration, and some less. So the correction for the machine is in doubt
/// by this power of itself.
constexpr double kDoubtOfCorrection = 0.3;
/// Refilling the caches after another program has run costs about this much.
constexpr double kResolutionSeconds = 30e-6;
/// Float32 results of one model may differ by this much between processors.
constexpr double kRoundingError = 1e-5;
/// Names and metadata may change a model's size by this share.
constexpr double kSizeTolerance = 0.01;

struct Pair {
  const Benchmark* base = nullptr;
  const Benchmark* now = nullptr;
};

/// A calibrated time for each repetition of either run.
struct Series {
  std::vector<double> base;
  std::vector<double> now;
  double base_seconds = 0;
};

/// The benchmarks by subject, in the new run's order, and then those that it lacks.
std::vector<std::vector<Pair>> pair_up(const Results& base, const Results& now) {
  std::map<BenchmarkName, const Benchmark*> unpaired;
  for (const Benchmark& benchmark : base.benchmarks) unpaired[benchmark.name] = &benchmark;
  std::vector<std::vector<Pair>> subjects;
  std::map<std::string_view, size_t> places;
  const auto add = [&](const std::string& subject, Pair pair) {
    const auto [place, is_new] = places.emplace(subject, subjects.size());
    (is_new ? subjects.emplace_back() : subjects[place->second]).push_back(pair);
  };
  for (const Benchmark& benchmark : now.benchmarks) {
    const auto twin = unpaired.extract(benchmark.name);
    add(benchmark.name.subject, {twin ? twin.mapped() : nullptr, &benchmark});
  }
  for (const Benchmark& benchmark : base.benchmarks) {
    if (unpaired.contains(benchmark.name)) add(benchmark.name.subject, {.base = &benchmark});
  }
  return subjects;
}

const BenchmarkName& name_of(const Pair& pair) { return (pair.now ? pair.now : pair.base)->name; }

bool have_same_input(const Pair& pair) {
  return pair.base && pair.now && !pair.base->failed() && !pair.now->failed() &&
         pair.base->figures.nodes_in == pair.now->figures.nodes_in;
}

/// What is done about the machine, beyond dividing by the calibration.
struct Correction {
  double drift = 1;  ///< See `common_drift`.
  double doubt = 1;  ///< The factor by which the calibrated ratio may be off.
};

/// What is the same for all the subjects of a comparison.
struct Terms {
  double threshold = 0;
  bool is_generated = false;
  bool pipelines_differ = false;
  Correction correction;  ///< For all but inference.
};

/// Why the two cannot be compared; empty if they can.
std::string obstacle(const Pair& pair, const Terms& terms) {
  if (!pair.now) return "missing";
  const bool failed_before = pair.base && pair.base->failed();
  if (pair.now->failed()) return fmt::format("{}: {}", failed_before ? "still fails" : "fails", pair.now->error);
  if (!pair.base) return "added";
  if (failed_before) return "no longer fails";
  if (terms.pipelines_differ && !terms.is_generated) {
    if (pair.base->is_share() != pair.now->is_share())
      return pair.now->is_share() ? "joined the pipeline" : "left the pipeline";
    // These work on what the passes before them leave.
    if (pair.now->is_share() || pair.now->name.subject == "save") return "in another pipeline";
  }
  if (have_same_input(pair)) return "";
  return fmt::format("another input: {} nodes, not {}", pair.now->figures.nodes_in, pair.base->figures.nodes_in);
}

Series series_of(std::span<const Pair> pairs) {
  std::vector<const Benchmark*> base;
  std::vector<const Benchmark*> now;
  double seconds = 0;
  for (const Pair& pair : pairs) {
    base.push_back(pair.base);
    now.push_back(pair.now);
    seconds += pair.base->typical_seconds();
  }
  return {calibrated_totals(base), calibrated_totals(now), seconds};
}

std::optional<CountChange> counts_of(std::span<const Pair> pairs, std::optional<uint64_t> Figures::* member) {
  CountChange change;
  for (const auto& [base, now] : pairs) {
    const auto [before, after] = std::pair(base->figures.*member, now->figures.*member);
    if (!before || !after) return std::nullopt;
    change.base += *before;
    change.now += *after;
  }
  return change;
}

std::map<std::string, ErrorChange> errors_of(const Pair& pair, double threshold) {
  const auto exceeds = [&](double a, double b) { return a > std::max(b * (1 + threshold), b + kRoundingError); };
  std::map<std::string, ErrorChange> changes;
  for (const auto& [output, now] : pair.now->figures.errors) {
    const auto before = pair.base->figures.errors.find(output);
    if (before == pair.base->figures.errors.end()) continue;
    const double base = before->second;
    changes[output] = {base, now, exceeds(now, base) ? Trend::Worse : exceeds(base, now) ? Trend::Better : Trend::Same};
  }
  return changes;
}

/// Between a pass's share of a pipeline and its run alone, even the counts mean different things.
void count_patterns(const Pair& pair, std::map<std::string, CountChange>& patterns) {
  if (!have_same_input(pair) || pair.base->is_share() != pair.now->is_share()) return;
  // The first release counted changes, but not by pattern.
  if (pair.base->figures.patterns.empty() && pair.base->figures.changes > 0) return;
  for (const auto& [name, count] : pair.base->figures.patterns) patterns[name].base += count;
  for (const auto& [name, count] : pair.now->figures.patterns) patterns[name].now += count;
}

Series geometric_mean(std::span<const Series> all) {
  Series mean{std::vector(all.front().base.size(), 1.0), std::vector(all.front().now.size(), 1.0), 1};
  const double weight = 1 / static_cast<double>(all.size());
  for (const Series& series : all) {
    for (size_t i = 0; i < mean.base.size(); ++i) mean.base[i] *= std::pow(series.base[i], weight);
    for (size_t i = 0; i < mean.now.size(); ++i) mean.now[i] *= std::pow(series.now[i], weight);
    mean.base_seconds *= std::pow(series.base_seconds, weight);
  }
  return mean;
}

/// A busy machine slows the passes and the calibration by slightly different factors. What most subjects share is
/// taken for that, as far as lasting noise can explain it. `overall` is judged without this.
double common_drift(std::span<const std::vector<Pair>> subjects, const Terms& terms) {
  constexpr size_t kLeastSubjects = 8;
  std::vector<double> ratios;
  for (std::vector<Pair> pairs : subjects) {
    std::erase_if(pairs,
                  [&](const Pair& pair) { return name_of(pair).is_inference() || !obstacle(pair, terms).empty(); });
    if (pairs.empty()) continue;
    const Series series = series_of(pairs);
    ratios.push_back(trimmed_geometric_mean(series.now) / trimmed_geometric_mean(series.base));
  }
  if (ratios.size() < kLeastSubjects) return 1;
  std::ranges::sort(ratios);
  const double limit = 1 + std::min(kLastingNoise, terms.threshold);
  return std::clamp(ratios[ratios.size() / 2], 1 / limit, limit);
}

/// Over the benchmarks that both runs have, since the mean depends on which those are.
Results pooled_for_comparison(const Results& results, const Results& other) {
  std::set<BenchmarkName> names;
  for (const Benchmark& benchmark : other.benchmarks) {
    if (!benchmark.failed()) names.insert(benchmark.name);
  }
  return with_pooled_calibration(results, [&](const BenchmarkName& name) { return names.contains(name); });
}

/// Collects the tests of one comparison, since each can be judged only when it is known how many there are.
class Jury {
 public:
  Jury(double threshold, bool judges) : threshold_(threshold), judges_(judges) {}

  /// The difference must stay where it is until `decide`.
  void hear(Difference& difference, Series series, Correction correction) {
    for (double& seconds : series.now) seconds /= correction.drift;
    TimeChange& time = difference.time.emplace(
        series.base_seconds, trimmed_geometric_mean(series.now) / trimmed_geometric_mean(series.base));
    if (!judges_) return;
    const double scatter = std::max(scatter_of(series.base), scatter_of(series.now));
    const double lasting = std::max(1 + kLastingNoise, std::pow(scatter, kLastingScatters));
    const double margin = std::min(lasting, 1 + threshold_) * correction.doubt;
    cases_.push_back(&time);
    p_values_.push_back(time.ratio > 1 ? yuen_p_value(series.base, series.now, margin)
                                       : yuen_p_value(series.now, series.base, margin));
  }

  void decide() {
    const std::vector<double> corrected = holm_correction(p_values_);
    for (size_t i = 0; i < cases_.size(); ++i) {
      TimeChange& time = *cases_[i];
      time.p_value = corrected[i];
      const bool is_large = std::max(time.ratio, 1 / time.ratio) > 1 + threshold_ &&
                            std::abs(time.ratio - 1) * time.base_seconds > kResolutionSeconds;
      if (!is_large) continue;
      if (time.p_value < kSignificance) {
        time.trend = time.ratio > 1 ? Trend::Worse : Trend::Better;
      } else if (time.ratio > 1) {
        time.trend = Trend::Unclear;
      }
    }
  }

 private:
  double threshold_;
  bool judges_;
  std::vector<TimeChange*> cases_;
  std::vector<double> p_values_;
};

/// Gives the series of the total, if any input can be compared. Models count by their times. The sizes of a generated
/// graph count alike, which averages out more of the noise, and so do latencies, which are ratios.
std::optional<Series> compare_subject(std::span<const Pair> pairs, const Terms& terms, SubjectDifference& subject,
                                      Jury& jury) {
  subject.total.name = name_of(pairs.front()).subject;
  subject.inputs.reserve(pairs.size());
  const bool is_inference = name_of(pairs.front()).is_inference();
  const Correction correction = is_inference ? Correction() : terms.correction;
  std::vector<Pair> comparable;
  std::vector<Series> each;
  for (const Pair& pair : pairs) {
    Difference& difference = subject.inputs.emplace_back(name_of(pair).text());
    difference.remark = obstacle(pair, terms);
    count_patterns(pair, subject.patterns);
    difference.is_new_failure = pair.now && pair.now->failed() && !(pair.base && pair.base->failed());
    if (!difference.remark.empty()) continue;
    difference.nodes = counts_of({&pair, 1}, &Figures::nodes_out);
    difference.bytes = counts_of({&pair, 1}, &Figures::bytes_out);
    difference.errors = errors_of(pair, terms.threshold);
    jury.hear(difference, each.emplace_back(series_of({&pair, 1})), correction);
    comparable.push_back(pair);
  }
  if (comparable.empty()) return std::nullopt;
  Series total = series_of(comparable);
  if (terms.is_generated || is_inference) {
    Series mean = geometric_mean(each);
    mean.base_seconds = total.base_seconds;
    total = std::move(mean);
  }
  subject.total.nodes = counts_of(comparable, &Figures::nodes_out);
  subject.total.bytes = counts_of(comparable, &Figures::bytes_out);
  jury.hear(subject.total, total, correction);
  return total;
}

}  // namespace

Trend Difference::size_trend() const {
  if (!bytes) return Trend::Same;
  const double ratio = static_cast<double>(bytes->now) / static_cast<double>(std::max<uint64_t>(bytes->base, 1));
  return ratio > 1 + kSizeTolerance ? Trend::Worse : ratio < 1 - kSizeTolerance ? Trend::Better : Trend::Same;
}

Trend Difference::error_trend() const {
  Trend worst = Trend::Same;
  for (const ErrorChange& error : std::views::values(errors)) worst = std::max(worst, error.trend);
  return worst;
}

bool SubjectDifference::is_regression() const {
  return total.is_regression() || std::ranges::any_of(inputs, &Difference::is_regression);
}

bool Comparison::has_regression() const {
  return overall.is_regression() || std::ranges::any_of(subjects, &SubjectDifference::is_regression);
}

Comparison compare(const Results& base_run, const Results& new_run, double threshold) {
  const Results base = pooled_for_comparison(base_run, new_run);
  const Results now = pooled_for_comparison(new_run, base_run);
  const std::vector<std::vector<Pair>> subjects = pair_up(base, now);
  Comparison comparison{.subjects = std::vector<SubjectDifference>(subjects.size()),
                        .overall = {.name = "overall"},
                        .judges_times = std::min(base.repetitions, now.repetitions) >= kRepetitionsToJudge,
                        .pipeline_differences = pipeline_differences(base, now)};
  Terms terms{threshold, now.is_generated, !comparison.pipeline_differences.empty()};
  const double machine = now.typical_calibration().value_or(1) / base.typical_calibration().value_or(1);
  terms.correction = {common_drift(subjects, terms), std::pow(std::max(machine, 1 / machine), kDoubtOfCorrection)};
  Jury jury(threshold, comparison.judges_times);
  std::vector<Series> totals;
  for (size_t i = 0; i < subjects.size(); ++i) {
    auto total = compare_subject(subjects[i], terms, comparison.subjects[i], jury);
    if (total && !name_of(subjects[i].front()).is_inference()) totals.push_back(std::move(*total));
  }
  if (!totals.empty()) {
    jury.hear(comparison.overall, geometric_mean(totals), {.doubt = terms.correction.doubt});
    comparison.machine_ratio = machine;
  }
  jury.decide();
  return comparison;
}

}  // namespace onnxmill::bench
