// Most outputs agree at first sight. Only the others get a second look, which costs more runs of the original.
#include "verify/judgement.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "runtime/ports.h"
#include "runtime/tensors.h"
#include "verify/comparison.h"
#include "verify/figures.h"
#include "verify/second_look.h"
#include "verify/signal.h"

namespace onnxmill::verify {
namespace {

using runtime::Data;
using runtime::Datum;
using runtime::Mode;
using runtime::Sample;
using runtime::WorkerFailure;

/// A sigmoid's output is weighed as if it were at least this large, in fine and in coarse arithmetic.
constexpr double kLeastShare = 0.01;
constexpr double kLeastCoarseShare = 0.25;
/// Rounding shows more at the edges of a model's range.
constexpr double kEdgeLeniency = 4;

/// Only these give the figures. Edge cases are far from real use, and the runtime's optimizations add errors of their
/// own.
bool is_main_case(const Sample& sample, Mode mode) { return !sample.is_edge_case && mode == Mode::Plain; }

class Judge {
 public:
  Judge(const Candidate& candidate, std::span<const size_t> samples, Reference& reference, runtime::Session& session)
      : candidate_(candidate), samples_(samples), reference_(reference), session_(session) {
    limits_ = candidate.settings.limits.or_else(candidate.effects.limits);
    is_lossy_ = candidate.effects.precision || limits_ != LossLimits();
    const std::vector<bool> holds_scores = is_lossy_ ? find_scores() : std::vector<bool>();
    for (const auto& [value, port] : candidate.correspondence.outputs) {
      const bool scores = is_lossy_ && holds_scores[outputs_.size()];
      outputs_.push_back({.original = value->name,
                          .name = port->value->name,
                          .criteria = criteria_for(value->name, port->value->name),
                          .typical_signal = reference.typical_signal(value->name),
                          .meter = FigureMeter(port->value->name, scores)});
    }
  }

  Judgement run() {
    for (const Mode mode : {Mode::Plain, Mode::Optimized}) {
      if (!judgement_) try_mode(mode);
    }
    if (!judgement_) check_limits();
    Judgement judgement = judgement_ ? *judgement_ : Judgement{verdict_on_agreement()};
    judgement.verdict.samples = compared_;
    judgement.verdict.edge_cases = edge_cases_;
    judgement.verdict.is_lossy = is_lossy_;
    for (const Output& output : outputs_) {
      const OutputFigures& figures = output.meter.figures();
      if (compared_ > 0 && (!figures.matches || !output.criteria.types_only))
        judgement.verdict.outputs.push_back(figures);
    }
    return judgement;
  }

 private:
  struct Output {
    std::string original;
    std::string name;
    Criteria criteria;  ///< Without the user's `rtol` and `atol`.
    double typical_signal = 0;
    FigureMeter meter;
    bool was_confirmed = false;  ///< It agreed on an ordinary sample.
  };

  /// An output that did not agree at first sight.
  struct Doubt {
    Output* output;
    Observation observation;
    Comparison comparison;
  };

  /// By output. If none is known to hold scores, the first that could is taken to.
  std::vector<bool> find_scores() const {
    const Data& values = reference_.samples().front().outputs;
    std::vector<bool> known;
    std::optional<size_t> first;
    for (const auto& [value, port] : candidate_.correspondence.outputs) {
      if (!first && could_be_scores(values.at(value->name))) first = known.size();
      known.push_back(is_known_as_scores(value->name, values.at(value->name)));
    }
    if (first && (limits_.min_top1 || limits_.max_kl) && !std::ranges::contains(known, true)) known[*first] = true;
    return known;
  }

  Criteria criteria_for(const std::string& original, const std::string& name) const {
    const Lineage& lineage = reference_.original().lineage(original);
    Criteria criteria{.arithmetic = lineage.arithmetic,
                      .error = limits_.max_error,
                      .is_lossy = candidate_.effects.precision,
                      .can_jump = lineage.can_jump,
                      .types_only = !reference_.source_of_chance(original).empty()};
    // Only then, or a pass that lost precision by mistake would excuse itself.
    if (candidate_.effects.precision) {
      const Lineage& own = candidate_.subject.lineage(name);
      criteria.arithmetic = std::max({criteria.arithmetic, own.arithmetic, own.weights});
    }
    // Whoever allows a large error expects it to be spread as that of a quantizer is.
    if (limits_.max_error >= kQuantized.error) criteria.arithmetic = std::max(criteria.arithmetic, kQuantized);
    if (lineage.is_share) criteria.least_signal = criteria.arithmetic.is_coarse() ? kLeastCoarseShare : kLeastShare;
    return criteria;
  }

  /// What is small only because all cancels on this sample has the rounding errors of the other samples. A few numbers
  /// are often small by chance, which matters where rounding is coarse.
  static double borrowed_signal(const Output& output, const Sample& sample) {
    constexpr int64_t kFew = 16;
    const bool is_few = element_count(sample.outputs.at(output.original).dims) < kFew;
    return output.typical_signal *
           (sample.is_edge_case || (is_few && output.criteria.arithmetic.is_coarse()) ? 1 : 0.1);
  }

  /// Agreement counts only where the output was weighed against its own size.
  void confirm(Output& output, const Observation& observation, const Comparison& comparison) const {
    const Sample& sample = reference_.samples()[observation.sample];
    if (output.was_confirmed || !is_main_case(sample, observation.mode) ||
        comparison.result != Comparison::Result::Agrees)
      return;
    const Datum& expected = sample.outputs.at(output.original);
    output.was_confirmed =
        expected == observation.value || median_magnitude(expected) >= borrowed_signal(output, sample);
  }

  static Criteria criteria_on(const Output& output, const Sample& sample) {
    Criteria criteria = output.criteria;
    criteria.least_signal = std::max(criteria.least_signal, borrowed_signal(output, sample));
    criteria.needs_finite_original = sample.is_edge_case;
    if (sample.is_edge_case) criteria.leniency = kEdgeLeniency;
    return criteria;
  }

  void try_mode(Mode mode) {
    if (const auto loaded = candidate_.subject.load(session_, mode); !loaded) {
      const std::string reason = candidate_.subject.why_not_loaded("new model", loaded.error());
      return blame(loaded.error(), samples_.front(), mode, reason);
    }
    std::vector<Doubt> doubts;
    std::vector<std::pair<size_t, WorkerFailure>> failures;
    for (const size_t index : samples_) {
      const Sample& sample = reference_.samples()[index];
      if (sample.parts_axes && mode == Mode::Optimized) continue;
      auto values = session_.run(inputs_for_candidate(sample, candidate_.correspondence));
      if (!values) {
        // Which results share memory in the runtime's plan is chance, and no fault of either model.
        if (sample.parts_axes && values.error().message.contains("re-use buffer")) continue;
        failures.emplace_back(index, values.error());
        if (mode == Mode::Plain || values.error().kind == WorkerFailure::Kind::Lost) break;
        continue;
      }
      if (mode == Mode::Plain) ++(sample.is_edge_case ? edge_cases_ : compared_);
      for (Output& output : outputs_) {
        Observation observation{index, mode, output.original, std::move(values->at(output.name))};
        Comparison comparison = first_look(output, observation);
        if (comparison.differs()) doubts.push_back({&output, std::move(observation), std::move(comparison)});
      }
    }
    settle(doubts);
    for (const auto& [index, failure] : failures) {
      const std::string& label = reference_.samples()[index].label;
      if (!judgement_)
        blame(failure, index, mode, fmt::format("the new model does not run on {}: {}", label, failure.message));
    }
  }

  /// The candidate is to blame if the runtime rejects it or crashes on it, where the original goes through.
  void blame(const WorkerFailure& failure, size_t sample, Mode mode, const std::string& reason) {
    if (mode == Mode::Optimized && failure.kind != WorkerFailure::Kind::Lost && !reference_.optimized(sample)) return;
    const bool is_at_fault =
        failure.kind == WorkerFailure::Kind::Refused || failure.kind == WorkerFailure::Kind::Crashed;
    const std::string_view prefix = mode == Mode::Plain ? "" : "with the runtime's optimizations on, ";
    judgement_ = {{is_at_fault ? Outcome::Failed : Outcome::NotVerified, std::string(prefix) + reason}, sample};
  }

  Comparison first_look(Output& output, const Observation& observation) const {
    const Sample& sample = reference_.samples()[observation.sample];
    const Datum& expected = sample.outputs.at(output.original);
    const Criteria criteria = criteria_on(output, sample);
    const bool is_main = is_main_case(sample, observation.mode);
    if (is_main) output.meter.add(expected, observation.value, criteria.least_signal);

    Criteria users = criteria;
    users.rtol = candidate_.settings.rtol;
    users.atol = candidate_.settings.atol;
    Comparison comparison = compare(expected, observation.value, {}, users);
    confirm(output, observation, comparison);
    // The user chose tolerances for ordinary inputs and the model's own arithmetic. Elsewhere they only add leeway.
    const bool has_other_chance = comparison.differs() && (users.rtol || users.atol) && !is_main;
    return has_other_chance ? compare(expected, observation.value, {}, criteria) : comparison;
  }

  /// Those of a sample are all settled, so that the figures mark each output that differs on it.
  void settle(std::vector<Doubt>& doubts) {
    const auto needs_second_look = [](const Doubt& doubt) {
      return doubt.comparison.result == Comparison::Result::Differs || doubt.observation.mode == Mode::Optimized;
    };
    // These runs come first, since each change between two forms of the original loads it again.
    for (const Doubt& doubt : doubts) {
      if (needs_second_look(doubt)) reference_.optimized(doubt.observation.sample);
    }
    for (Doubt& doubt : doubts) {
      if (judgement_ && judgement_->witness != doubt.observation.sample) return;
      if (needs_second_look(doubt)) {
        const Sample& sample = reference_.samples()[doubt.observation.sample];
        doubt.comparison = weigh_against_noise(doubt.observation, criteria_on(*doubt.output, sample), reference_);
        if (!sample.is_edge_case) doubt.output->meter.add_noise(doubt.comparison.noise);
      }
      conclude(doubt);
    }
  }

  void conclude(const Doubt& doubt) {
    const auto& [output, observation, comparison] = doubt;
    const Sample& sample = reference_.samples()[observation.sample];
    const bool is_main = is_main_case(sample, observation.mode);
    confirm(*output, observation, comparison);
    if (!comparison.differs()) return;
    output->meter.note_difference();
    if (!is_main)
      output->meter.add(sample.outputs.at(output->original), observation.value,
                        criteria_on(*output, sample).least_signal);
    const std::string_view mode = observation.mode == Mode::Plain ? "" : ", with the runtime's optimizations on";
    const std::string reason =
        fmt::format(R"(output "{}" {} on {}{})", output->name, comparison.difference, sample.label, mode);
    if (!judgement_) judgement_ = {{Outcome::Failed, reason}, observation.sample};
  }

  void check_limits() {
    // The relative error that a pass expects has been applied already, with the noise taken into account.
    LossLimits limits = limits_;
    limits.max_error = candidate_.settings.limits.max_error;
    for (Output& output : outputs_) {
      const auto breach = output.was_confirmed && !output.criteria.types_only
                              ? broken_limit(output.meter.figures(), limits)
                              : std::nullopt;
      if (!breach) continue;
      output.meter.note_difference();
      if (!judgement_) judgement_ = {{Outcome::Failed, fmt::format(R"(output "{}" {})", output.name, *breach)}};
    }
  }

  /// No difference was found, which counts only if each output could have shown one.
  Verdict verdict_on_agreement() const {
    const auto because = [](const Output& output, std::string_view reason) {
      return Verdict{Outcome::NotVerified, fmt::format(R"(output "{}" {})", output.name, reason)};
    };
    for (const Output& output : outputs_) {
      if (output.criteria.types_only) {
        return because(output, fmt::format("is random, as {} makes it", reference_.source_of_chance(output.original)));
      }
      if (output.meter.saw_only_nan()) return because(output, "is all NaN on these inputs; give `ranges` or `data`");
      if (!output.was_confirmed) {
        return because(output, fmt::format("is unstable: rounding alone changes the original's by {:.0f}%",
                                           100 * output.meter.figures().noise.value_or(1)));
      }
    }
    const LossLimits& users = candidate_.settings.limits;
    const auto has_scores = [](const Output& output) { return output.meter.figures().top1_agreement.has_value(); };
    if ((users.min_top1 || users.max_kl) && std::ranges::none_of(outputs_, has_scores)) {
      return {Outcome::NotVerified, "no output holds scores to which `min_top1` and `max_kl` could apply"};
    }
    return {Outcome::Passed};
  }

  const Candidate& candidate_;
  std::span<const size_t> samples_;
  Reference& reference_;
  runtime::Session& session_;
  LossLimits limits_;  ///< The user's, or else those of the passes.
  bool is_lossy_ = false;
  std::vector<Output> outputs_;
  size_t compared_ = 0;
  size_t edge_cases_ = 0;
  std::optional<Judgement> judgement_;  ///< Set by the first finding that decides it.
};

}  // namespace

Data inputs_for_candidate(const Sample& sample, const Correspondence& correspondence) {
  Data inputs;
  for (const auto& [value, port] : correspondence.inputs) {
    const Data& source = sample.inputs.contains(value->name) ? sample.inputs : sample.outputs;
    if (const auto found = source.find(value->name); found != source.end()) {
      inputs[port->value->name] = converted(found->second, runtime::innermost(port->declaration.type).element);
    }
  }
  return inputs;
}

Judgement judge(const Candidate& candidate, std::span<const size_t> samples, Reference& reference,
                runtime::Session& session) {
  return Judge(candidate, samples, reference, session).run();
}

}  // namespace onnxmill::verify
