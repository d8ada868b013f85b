#include "verify/second_look.h"

#include <algorithm>
#include <vector>

#include "verify/figures.h"

namespace onnxmill::verify {
namespace {

using runtime::Data;
using runtime::Datum;

/// The limits of a lossy conversion grow with the original's sensitivity, but only so far: a model that amplifies
/// rounding more than that should not have been rounded there.
constexpr double kMostSensitivity = 3;

const Datum& expected_for(const Observation& observation, const Reference& reference) {
  return reference.samples()[observation.sample].outputs.at(observation.output);
}

/// The runtime's optimizations change some results outright, which is no noise.
bool is_only_rounding(const Datum& plain, const Datum& optimized, Criteria criteria) {
  criteria.leniency *= 20;
  return !compare(plain, optimized, {}, criteria).differs();
}

/// On some inputs the original amplifies small changes, and so any conversion of it loses more than usual.
Comparison allow_for_sensitivity(const Observation& observation, Criteria criteria, Reference& reference) {
  const Datum& expected = expected_for(observation, reference);
  FigureMeter meter(observation.output, false);
  for (size_t nudge = 0; nudge < 2; ++nudge) {
    const Data* nudged = reference.nudged(observation.sample, nudge, criteria.arithmetic.step);
    if (nudged) meter.add(expected, nudged->at(observation.output), criteria.least_signal);
  }
  const double noise = meter.figures().relative_error.value_or(0);
  const double usual = criteria.error.value_or(criteria.arithmetic.error);
  criteria.leniency *= usual > 0 ? std::clamp(kNoiseFactor * noise / usual, 1.0, kMostSensitivity) : 1;
  Comparison comparison = compare(expected, observation.value, {}, criteria);
  comparison.noise = noise;
  return comparison;
}

}  // namespace

Comparison weigh_against_noise(const Observation& observation, const Criteria& criteria, Reference& reference) {
  const auto& [sample, mode, output, actual] = observation;
  const Datum& expected = expected_for(observation, reference);
  const bool is_optimized = mode == runtime::Mode::Optimized;

  const Data* optimized = reference.optimized(sample);
  if (is_optimized && (!optimized || !compare(optimized->at(output), actual, {}, criteria).differs())) return {};
  std::vector<const Datum*> reruns;
  if (optimized && (is_optimized || is_only_rounding(expected, optimized->at(output), criteria))) {
    reruns.push_back(&optimized->at(output));
  }

  // Choices are tipped by the coarsest rounding in either model, so the largest nudge is one step of that.
  const double least_step = criteria.can_jump && criteria.arithmetic.is_coarse() ? criteria.arithmetic.step / 4 : 0;
  Comparison comparison;
  for (size_t pair = 0; pair < Reference::kNudges; pair += 2) {
    for (const size_t nudge : {pair, pair + 1}) {
      if (const Data* nudged = reference.nudged(sample, nudge, least_step)) reruns.push_back(&nudged->at(output));
    }
    comparison = compare(expected, actual, reruns, criteria);
    if (!comparison.differs()) return comparison;
  }
  return criteria.is_lossy && least_step == 0 ? allow_for_sensitivity(observation, criteria, reference) : comparison;
}

}  // namespace onnxmill::verify
