// Most outputs agree at first sight. The original's noise costs more runs, so it is measured only for those that do
// not.
#include "verify/judgement.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "runtime/ports.h"
#include "runtime/tensors.h"
#include "verify/comparison.h"
#include "verify/figures.h"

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
/// Lost precision shows more at the edges of a model's range, where only gross errors are faults.
constexpr double kLossyEdgeLeniency = 4;
/// The limits of a lossy conversion grow with the original's sensitivity, but only so far: a model that amplifies
/// rounding more than that should not have been rounded there.
constexpr double kMostSensitivity = 3;

std::string_view in_mode(Mode mode) { return mode == Mode::Plain ? "" : ", with the runtime's optimizations on"; }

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

class Judge {
 public:
  Judge(const Candidate& candidate, std::span<const size_t> samples, Reference& reference, runtime::Session& session)
      : candidate_(candidate), samples_(samples), reference_(reference), session_(session) {
    limits_ = candidate.settings.limits.or_else(candidate.effects.limits);
    is_lossy_ = candidate.effects.precision || limits_ != LossLimits();
    const std::vector<bool> holds_scores = find_scores();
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
    Datum actual;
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
    if (lineage.is_share) criteria.least_signal = criteria.arithmetic.is_coarse() ? kLeastCoarseShare : kLeastShare;
    return criteria;
  }

  Criteria criteria_on(const Output& output, const Sample& sample) const {
    Criteria criteria = output.criteria;
    // What is small only because all cancels on this sample has the rounding errors of the other samples.
    const double share = sample.is_edge_case || criteria.arithmetic.is_coarse() ? 1 : 0.1;
    criteria.least_signal = std::max(criteria.least_signal, share * output.typical_signal);
    criteria.needs_finite_original = sample.is_edge_case;
    if (sample.is_edge_case && criteria.arithmetic.is_coarse()) criteria.leniency = kLossyEdgeLeniency;
    return criteria;
  }

  void try_mode(Mode mode) {
    if (const auto loaded = candidate_.subject.load(session_, mode); !loaded) {
      const std::string reason = candidate_.subject.why_not_loaded("new model", loaded.error());
      return blame(loaded.error(), samples_.front(), mode, reason);
    }
    std::map<size_t, std::vector<Doubt>> doubts;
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
        if (auto doubt = first_look(output, std::move(values->at(output.name)), sample, mode))
          doubts[index].push_back(std::move(*doubt));
      }
    }
    for (auto& [index, of_sample] : doubts) {
      if (!judgement_) settle(of_sample, index, mode, doubts);
    }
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

  std::optional<Doubt> first_look(Output& output, Datum actual, const Sample& sample, Mode mode) const {
    const Datum& expected = sample.outputs.at(output.original);
    const Criteria criteria = criteria_on(output, sample);
    const bool is_main_case = !sample.is_edge_case && mode == Mode::Plain;
    // The optimized mode may differ by the runtime's own doing, which is no measure of the new model.
    if (is_main_case) output.meter.add(expected, actual, criteria.least_signal);

    Criteria users = criteria;
    users.rtol = candidate_.settings.rtol;
    users.atol = candidate_.settings.atol;
    Comparison comparison = compare(expected, actual, {}, users);
    // The user chose tolerances for ordinary inputs and the model's own arithmetic. Elsewhere they only add leeway.
    if (comparison.differs() && (users.rtol || users.atol) && !is_main_case)
      comparison = compare(expected, actual, {}, criteria);
    if (comparison.differs()) return Doubt{&output, std::move(actual), std::move(comparison)};
    output.was_confirmed |= is_main_case;
    return std::nullopt;
  }

  void settle(std::vector<Doubt>& doubts, size_t index, Mode mode, const std::map<size_t, std::vector<Doubt>>& all) {
    const Sample& sample = reference_.samples()[index];
    for (Doubt& doubt : doubts) {
      if (doubt.comparison.result == Comparison::Result::Differs || mode == Mode::Optimized) {
        // All at once, since each change between two forms of the original loads it again.
        for (const auto& [other, ignored] : all) reference_.optimized(other);
        weigh_against_noise(doubt, index, mode);
      }
      Output& output = *doubt.output;
      output.was_confirmed |=
          !sample.is_edge_case && mode == Mode::Plain && doubt.comparison.result == Comparison::Result::Agrees;
      if (!doubt.comparison.differs()) continue;
      output.meter.note_difference();
      if (sample.is_edge_case || mode == Mode::Optimized) {
        output.meter.add(sample.outputs.at(output.original), doubt.actual, criteria_on(output, sample).least_signal);
      }
      const std::string reason = fmt::format(R"(output "{}" {} on {}{})", output.name, doubt.comparison.difference,
                                             sample.label, in_mode(mode));
      if (!judgement_) judgement_ = {{Outcome::Failed, reason}, index};
    }
  }

  void weigh_against_noise(Doubt& doubt, size_t index, Mode mode) {
    Output& output = *doubt.output;
    const Sample& sample = reference_.samples()[index];
    const Datum& expected = sample.outputs.at(output.original);
    const Criteria criteria = criteria_on(output, sample);

    std::vector<const Datum*> reruns;
    const Data* optimized = reference_.optimized(index);
    const Datum* other_way = optimized ? &optimized->at(output.original) : nullptr;
    if (mode == Mode::Optimized && (!other_way || !compare(*other_way, doubt.actual, {}, criteria).differs())) {
      doubt.comparison = {};
      return;
    }
    // The runtime's optimizations change some results outright. That is no noise, and must not excuse the plain mode.
    Criteria roughly = criteria;
    roughly.leniency *= 20;
    if (other_way && (mode == Mode::Optimized || !compare(expected, *other_way, {}, roughly).differs()))
      reruns.push_back(other_way);

    // Choices are tipped by the coarsest rounding in either model, so the largest nudge is one step of that.
    const double least_step = criteria.can_jump && criteria.arithmetic.is_coarse() ? criteria.arithmetic.step / 4 : 0;
    for (size_t nudge = 0; nudge < Reference::kNudges && doubt.comparison.differs(); ++nudge) {
      if (const Data* nudged = reference_.nudged(index, nudge, least_step))
        reruns.push_back(&nudged->at(output.original));
      if (nudge % 2 == 1) doubt.comparison = compare(expected, doubt.actual, reruns, criteria);
    }
    if (criteria.is_lossy && least_step == 0 && doubt.comparison.differs())
      allow_for_sensitivity(doubt, index, criteria);
    if (!sample.is_edge_case) output.meter.add_noise(doubt.comparison.noise);
  }

  /// On some inputs the original amplifies small changes, and so any conversion of it loses more than usual.
  void allow_for_sensitivity(Doubt& doubt, size_t index, Criteria criteria) {
    const std::string& name = doubt.output->original;
    const Datum& expected = reference_.samples()[index].outputs.at(name);
    FigureMeter meter(name, false);
    for (size_t nudge = 0; nudge < 2; ++nudge) {
      const Data* nudged = reference_.nudged(index, nudge, criteria.arithmetic.step);
      if (nudged) meter.add(expected, nudged->at(name), criteria.least_signal);
    }
    const double noise = meter.figures().relative_error.value_or(0);
    const double usual = criteria.error.value_or(criteria.arithmetic.error);
    criteria.leniency *= usual > 0 ? std::clamp(kNoiseFactor * noise / usual, 1.0, kMostSensitivity) : 1;
    doubt.comparison = compare(expected, doubt.actual, {}, criteria);
    doubt.comparison.noise = noise;
  }

  void check_limits() {
    // The relative error that a pass expects has been applied already, with the noise taken into account.
    LossLimits limits = limits_;
    limits.max_error = candidate_.settings.limits.max_error;
    for (Output& output : outputs_) {
      const auto breach = output.criteria.types_only ? std::nullopt : broken_limit(output.meter.figures(), limits);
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

Judgement judge(const Candidate& candidate, std::span<const size_t> samples, Reference& reference,
                runtime::Session& session) {
  return Judge(candidate, samples, reference, session).run();
}

}  // namespace onnxmill::verify
