#include "verify/verifier.h"

#include <algorithm>
#include <ranges>

#include "support/error.h"
#include "support/text.h"
#include "verify/instrument.h"
#include "verify/judgement.h"

namespace onnxmill::verify {

Verifier::Verifier(runtime::WorkerPool& workers, Request request, std::stop_token stop)
    : request_(std::move(request)),
      stop_(std::move(stop)),
      original_(request_.original, request_.load),
      draws_(names_of_draws(original_.model())),
      session_(workers, request_.settings.session, request_.scratch, stop_) {}

void Verifier::check_names() const {
  const runtime::InputSettings& settings = request_.settings.inputs;
  const Graph& graph = original_.model().graph();
  const auto require = [](std::string_view what, const std::string& name, const std::vector<std::string>& known) {
    if (std::ranges::contains(known, name)) return;
    const std::vector<std::string_view> views(known.begin(), known.end());
    throw UsageError(R"(the original has no {} "{}"{})", what, name, suggestion(name, views));
  };
  const std::vector<std::string> axes = runtime::Axes(graph, settings.sizes).keys();
  for (const auto& [axis, sizes] : settings.sizes) require("dynamic axis", axis, axes);
  std::vector<std::string> inputs;
  for (const Port& input : graph.inputs()) inputs.push_back(input.value->name);
  for (const auto& [input, range] : settings.ranges) require("input", input, inputs);
}

Verdict Verifier::verify(const std::filesystem::path& candidate, const Effects& effects) {
  Verdict verdict = examine(candidate, effects, std::nullopt);
  // What stops the tool may have stopped the worker first.
  throw_if_stopped(stop_);
  verdict.runtime = session_.runtime_version();
  verdict.was_cut_short = verdict.outcome == Outcome::NotVerified && session_.has_lost_worker();
  return verdict;
}

bool Verifier::fails_likewise(const std::filesystem::path& candidate, const Effects& effects) {
  return examine(candidate, effects, witness_).outcome == Outcome::Failed;
}

std::vector<const runtime::Data*> Verifier::failing_inputs() const {
  if (!reference_) return {};
  if (witness_) return {&reference_->samples()[*witness_].inputs};
  std::vector<const runtime::Data*> inputs;
  for (const runtime::Sample& sample : reference_->samples()) {
    if (!sample.is_edge_case) inputs.push_back(&sample.inputs);
  }
  return inputs;
}

std::optional<Verifier::InputPair> Verifier::usual_inputs(const Subject& candidate, const Effects& effects) const {
  const auto correspondence = correspond(original_.model().graph(), candidate.model().graph(), effects);
  if (!reference_ || !correspondence) return std::nullopt;
  const auto size = [](const runtime::Sample& sample) {
    size_t bytes = 0;
    for (const auto& [name, datum] : sample.inputs) bytes += datum.bytes.size();
    return std::pair(!sample.is_edge_case, bytes);
  };
  const runtime::Sample& largest = *std::ranges::max_element(reference_->samples(), {}, size);
  return InputPair{largest.inputs, inputs_for_candidate(largest, *correspondence)};
}

Verdict Verifier::examine(const std::filesystem::path& path, const Effects& effects,
                          std::optional<size_t> only_sample) {
  Subject candidate(path, request_.load);
  if (!draws_by_name_) {
    // Names tell the draws apart only if the candidate has kept them, and none hides in a function.
    draws_by_name_ =
        original_.model().functions().empty() && std::ranges::includes(draws_, names_of_draws(candidate.model()));
    original_.fix_draws(*draws_by_name_);
  }
  candidate.fix_draws(*draws_by_name_);
  original_.freeze_inputs(effects.frozen_inputs);
  candidate.freeze_inputs(effects.frozen_inputs);  // A replay may stop short of the pass that froze them.

  const bool is_first = !reference_;
  const auto correspondence = correspond(original_.model().graph(), candidate.model().graph(), effects);
  Judgement judgement;
  if (!correspondence) {
    judgement.verdict = correspondence.error();
  } else if (const auto obstacle = run_original(*correspondence, effects)) {
    return *obstacle;
  } else {
    auto samples = std::views::iota(size_t{0}, reference_->samples().size()) | std::ranges::to<std::vector>();
    if (only_sample) samples = {*only_sample};
    judgement = judge({candidate, *correspondence, effects, request_.settings}, samples, *reference_, session_);
  }
  if (is_first) witness_ = judgement.witness;

  const Lineage before = original_.whole_lineage();
  const Lineage after = candidate.whole_lineage();
  judgement.verdict.changes_precision =
      before.arithmetic != after.arithmetic || after.weights > std::max(before.weights, before.arithmetic);
  return judgement.verdict;
}

/// Gives the verdict if the original's results cannot be had.
std::optional<Verdict> Verifier::run_original(const Correspondence& correspondence, const Effects& effects) {
  const auto not_verified = [](std::string reason) { return Verdict{Outcome::NotVerified, std::move(reason)}; };
  if (reference_) {
    const auto is_known = [](const Correspondence::Link& link) { return link.original->is_graph_output(); };
    if (std::ranges::all_of(correspondence.outputs, is_known)) return std::nullopt;
    return not_verified("it is another part of the original than the first candidate was");
  }
  original_.expose_inner_values(correspondence);
  if (const auto loaded = original_.load(session_, runtime::Mode::Plain); !loaded) {
    return not_verified(original_.why_not_loaded("original", loaded.error()));
  }
  // Sixteen bits hold little more than a model needs, so its inputs may not be much larger than usual.
  const bool has_headroom = !effects.precision && !original_.whole_lineage().has_float16;
  const runtime::InputSettings& settings = request_.settings.inputs;
  auto samples = runtime::collect_samples(session_, original_.model(),
                                          {.data = runtime::find_data(settings.data, request_.original, request_.dir),
                                           .settings = settings,
                                           .fixed = correspondence.fixed,
                                           .parts_shared_axes = !effects.shapes,
                                           .gain = has_headroom ? 128.0 : 4.0});
  if (!samples) return not_verified(samples.error());
  reference_.emplace(original_, session_, std::move(*samples));
  return std::nullopt;
}

}  // namespace onnxmill::verify
