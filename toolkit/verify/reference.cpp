#include "verify/reference.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/numbers.h"
#include "runtime/tensors.h"
#include "support/hash.h"
#include "verify/comparison.h"
#include "verify/instrument.h"
#include "verify/signal.h"

namespace onnxmill::verify {
namespace {

using runtime::Data;
using runtime::Datum;

/// In opposite pairs, so that a number that is close to a threshold crosses it in one of the two.
constexpr std::array<double, Reference::kNudges> kNudgeSteps{1, -1, 2, -2, 4, -4};

double nudge_size(ElementType type, size_t nudge, double least_step) {
  return kNudgeSteps.at(nudge) * std::max(arithmetic_of(type).step, least_step);
}

/// Whole numbers stay as they are, since zeros, masks and counts are meant exactly.
void nudge_elements(Datum& datum, size_t nudge, double least_step) {
  for (Datum& item : datum.items) nudge_elements(item, nudge, least_step);
  if (datum.kind != Datum::Kind::Tensor || !is_floating(datum.element)) return;
  std::vector<double> numbers = numbers_in(datum);
  const double size = nudge_size(datum.element, nudge, least_step);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const bool upwards = (Hasher().add((i * Reference::kNudges) + (nudge / 2)).digest() & 1U) != 0;
    if (numbers[i] != std::floor(numbers[i])) numbers[i] *= upwards ? 1 + size : 1 - size;
  }
  datum = runtime::to_datum(tensor_of_doubles(datum.element, datum.dims, numbers));
}

std::optional<Data> run_if_possible(runtime::Session& session, const Data& inputs) {
  auto outputs = session.run(inputs);
  return outputs ? std::optional(std::move(*outputs)) : std::nullopt;
}

}  // namespace

Reference::Reference(const Subject& original, runtime::Session& session, std::vector<runtime::Sample> samples)
    : original_(original), session_(session), samples_(std::move(samples)) {
  if (original.whole_lineage().has_custom_operator) find_unsteady_outputs();
}

/// Only a second run tells whether a custom operator is random.
void Reference::find_unsteady_outputs() {
  const auto again = session_.run(samples_.front().inputs);
  if (!again) return;
  for (const auto& [name, first] : samples_.front().outputs) {
    const Criteria criteria{.arithmetic = original_.lineage(name).arithmetic};
    if (compare(first, again->at(name), {}, criteria).differs()) unsteady_outputs_.insert(name);
  }
}

std::string Reference::source_of_chance(const std::string& output) const {
  const std::string& known = original_.lineage(output).random_operator;
  return known.empty() && unsteady_outputs_.contains(output) ? "an operator" : known;
}

double Reference::typical_signal(const std::string& output) const {
  std::vector<double> signals;
  for (const runtime::Sample& sample : samples_) {
    if (!sample.is_edge_case) signals.push_back(median_magnitude(sample.outputs.at(output)));
  }
  return median_magnitude(signals);
}

const Data* Reference::optimized(size_t sample) {
  const auto [entry, is_new] = optimized_.try_emplace(sample);
  if (is_new && loads_optimized_) {
    if (optimized_load_ != session_.load_count()) {
      loads_optimized_ = original_.load(session_, runtime::Mode::Optimized).has_value();
      optimized_load_ = session_.load_count();
    }
    if (loads_optimized_) entry->second = run_if_possible(session_, samples_[sample].inputs);
  }
  return entry->second ? &*entry->second : nullptr;
}

const Data* Reference::nudged(size_t sample, size_t nudge, double least_step) {
  const auto [entry, is_new] = nudged_.try_emplace({sample, nudge, least_step});
  if (is_new && nudged_load_ != session_.load_count()) {
    const auto types = original_.load_with_nudges(session_);
    nudge_types_ = types ? std::optional(*types) : std::nullopt;
    nudged_load_ = session_.load_count();
  }
  if (is_new && nudge_types_) {
    Data inputs = samples_[sample].inputs;
    for (auto& [name, datum] : inputs) nudge_elements(datum, nudge, least_step);
    for (const ElementType type : *nudge_types_) {
      inputs[nudge_input(type)] = runtime::to_datum(scalar_of(type, 1 + nudge_size(type, nudge, least_step)));
    }
    entry->second = run_if_possible(session_, inputs);
  }
  return entry->second ? &*entry->second : nullptr;
}

}  // namespace onnxmill::verify
