#include "verify/verifier.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/baseline.h"
#include "runtime/ports.h"
#include "runtime/session.h"
#include "runtime/tensors.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/comparison.h"
#include "verify/correspondence.h"

namespace onnxmill::verify {
namespace {

using runtime::Axes;
using runtime::Baseline;
using runtime::Data;
using runtime::Mishap;
using runtime::Sample;
using runtime::Session;

LoadedModel load_named(const std::filesystem::path& path, const LoadOptions& options) {
  try {
    return load_model(path, options);
  } catch (const ModelError& error) {
    throw ModelError("cannot verify {}: {}", path.string(), error.what());
  }
}

Verdict not_verified(std::string reason) { return {Outcome::NotVerified, std::move(reason)}; }

/// The runtime's messages hold the paths of temporary files and of its own sources, and may span lines.
std::string tidied(std::string_view reason) {
  constexpr size_t kLongest = 600;
  std::string line(reason);
  std::ranges::replace(line, '\n', ' ');
  std::string tidy;
  for (const std::string& word : split(line, ' ')) {
    if (word.empty()) continue;
    if (!tidy.empty()) tidy += ' ';
    const bool is_path =
        word.starts_with('/') && (word.contains(".cc:") || word.contains(".h:") || word.ends_with(".onnx"));
    tidy += is_path ? word.substr(word.rfind('/') + 1) : word;
  }
  return tidy.size() > kLongest ? tidy.substr(0, kLongest) + "..." : tidy;
}

std::string why_not_loaded(std::string_view which, const Model& model, const Mishap& mishap) {
  std::string advice;
  if (mishap.message.contains("is not a registered function/op")) {
    advice = "; if it is a custom operator, name its library in `custom_ops`";
  } else if (mishap.message.contains("official released onnx opset")) {
    return fmt::format("ONNX Runtime lacks an opset of the {} (it has opset {})", which, model.opset());
  }
  return fmt::format("ONNX Runtime cannot load the {}: {}{}", which, mishap.message, advice);
}

/// The candidate is to blame if the runtime rejects it or crashes on it, since the original went through.
Verdict verdict_on_candidate(const Mishap& mishap, std::string reason) {
  const bool is_at_fault = mishap.kind == Mishap::Kind::Refused || mishap.kind == Mishap::Kind::Crashed;
  return {is_at_fault ? Outcome::Failed : Outcome::NotVerified, std::move(reason)};
}

/// Makes outputs of the inner values that an extracted candidate begins or ends at. Gives whether there were any.
bool expose_inner_values(Graph& original, const Correspondence& correspondence) {
  const size_t count_before = original.outputs().size();
  for (const auto& [value, port] : correspondence.inputs) {
    const bool is_fed = value->is_graph_input() && (!value->initializer() || port->value->initializer());
    if (!is_fed && !value->is_graph_output()) original.add_output(value, {});
  }
  for (const auto& [value, port] : correspondence.outputs) {
    if (!value->is_graph_output()) original.add_output(value, {});
  }
  return original.outputs().size() > count_before;
}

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

/// One request, step by step.
class Verification {
 public:
  Verification(const Request& request, Session& session)
      : request_(request),
        session_(session),
        original_(load_named(request.original, request.load)),
        candidate_(load_named(request.candidate, request.load)) {}

  Verdict run() {
    Graph& original = original_.model->graph();
    const auto correspondence = correspond(original, candidate_.model->graph(), request_.intent);
    if (!correspondence) return correspondence.error();

    if (const auto loaded = session_.load(original_, expose_inner_values(original, *correspondence)); !loaded) {
      return not_verified(why_not_loaded("original", *original_.model, loaded.error()));
    }
    const auto data = find_data(request_.settings.inputs, request_.original, request_.dir);
    const Baseline samples = run_original(session_, original, data, request_.settings.inputs, correspondence->fixed);
    if (!samples) return not_verified(samples.error());
    lineages_ = trace_outputs(*original_.model);
    find_unsteady_outputs(samples->front());

    if (const auto loaded = session_.load(candidate_); !loaded) {
      return verdict_on_candidate(loaded.error(), why_not_loaded("new model", *candidate_.model, loaded.error()));
    }
    return compare(*samples, *correspondence);
  }

 private:
  /// Only a second run tells whether a custom operator is random.
  void find_unsteady_outputs(const Sample& sample) {
    if (std::ranges::none_of(lineages_, [](const auto& entry) { return entry.second.has_custom_operator; })) return;
    const auto again = session_.run(sample.inputs);
    if (!again) return;
    for (auto& [name, lineage] : lineages_) {
      OutputComparison comparison(name, {.least = lineage.tolerance});
      if (comparison.add(sample.outputs.at(name), again->at(name))) lineage.merge({.random_operator = "an operator"});
    }
  }

  std::vector<OutputComparison> prepare_comparisons(const Correspondence& correspondence) const {
    const auto candidate_lineages = trace_outputs(*candidate_.model);
    const Tolerance of_weights = tolerance_of_weights(*candidate_.model);
    std::vector<OutputComparison> comparisons;
    for (const auto& [value, port] : correspondence.outputs) {
      const Lineage& lineage = lineages_.at(value->name);
      Criteria criteria{.rtol = request_.settings.rtol,
                        .atol = request_.settings.atol,
                        .least = lineage.tolerance,
                        .precision_may_differ = request_.intent.precision,
                        .types_only = !lineage.random_operator.empty()};
      // Otherwise a pass that lost precision by mistake would excuse itself.
      if (request_.intent.precision) {
        criteria.least.widen(candidate_lineages.at(port->value->name).tolerance);
        criteria.least.widen(of_weights);
      }
      comparisons.emplace_back(port->value->name, criteria);
    }
    return comparisons;
  }

  Verdict compare(const std::vector<Sample>& samples, const Correspondence& correspondence) {
    std::vector<OutputComparison> comparisons = prepare_comparisons(correspondence);
    std::optional<Verdict> verdict;
    size_t compared = 0;
    for (const Sample& sample : samples) {
      const auto outputs = session_.run(inputs_for_candidate(sample, correspondence));
      if (!outputs) {
        const auto reason = fmt::format("the new model does not run on {}: {}", sample.label, outputs.error().message);
        if (!verdict) verdict = verdict_on_candidate(outputs.error(), reason);
        break;
      }
      ++compared;
      for (size_t i = 0; i < comparisons.size(); ++i) {
        const auto& [value, port] = correspondence.outputs[i];
        const std::string& name = port->value->name;
        const auto difference = comparisons[i].add(sample.outputs.at(value->name), outputs->at(name));
        if (!difference || verdict) continue;
        verdict = {Outcome::Failed, fmt::format(R"(output "{}" {} on {})", name, *difference, sample.label)};
      }
    }
    if (!verdict) verdict = verdict_on_agreement(comparisons, correspondence);
    verdict->samples = compared;
    for (size_t i = 0; i < comparisons.size() && compared > 0; ++i) {
      const OutputFigures& figures = comparisons[i].figures();
      if (!figures.matches || random_operator(correspondence.outputs[i]).empty()) verdict->outputs.push_back(figures);
    }
    return *verdict;
  }

  /// No difference was found, which counts only if each output could have shown one.
  Verdict verdict_on_agreement(const std::vector<OutputComparison>& comparisons,
                               const Correspondence& correspondence) const {
    for (size_t i = 0; i < comparisons.size(); ++i) {
      const std::string& name = comparisons[i].figures().name;
      if (const std::string& source = random_operator(correspondence.outputs[i]); !source.empty()) {
        return not_verified(fmt::format(R"(output "{}" is random, as {} makes it)", name, source));
      }
      if (comparisons[i].saw_only_nan()) {
        return not_verified(fmt::format(R"(output "{}" is all NaN on these inputs; give `ranges` or `data`)", name));
      }
    }
    return {Outcome::Passed};
  }

  const std::string& random_operator(const Correspondence::Link& output) const {
    return lineages_.at(output.original->name).random_operator;
  }

  const Request& request_;
  Session& session_;
  LoadedModel original_;
  LoadedModel candidate_;
  std::map<std::string, Lineage> lineages_;  ///< Of the original's outputs.
};

}  // namespace

void check_names(const Request& request) {
  const Settings& settings = request.settings;
  if (settings.inputs.sizes.empty() && settings.inputs.ranges.empty()) return;
  const LoadedModel original = load_named(request.original, request.load);
  const auto require = [](std::string_view what, const std::string& name, const std::vector<std::string>& known) {
    if (std::ranges::contains(known, name)) return;
    const std::vector<std::string_view> views(known.begin(), known.end());
    throw UsageError(R"(the original has no {} "{}"{})", what, name, suggestion(name, views));
  };
  const std::vector<std::string> axes = Axes(original.model->graph(), settings.inputs.sizes).keys();
  for (const auto& [axis, sizes] : settings.inputs.sizes) require("dynamic axis", axis, axes);
  std::vector<std::string> inputs;
  for (const Port& input : original.model->graph().inputs()) inputs.push_back(input.value->name);
  for (const auto& [input, range] : settings.inputs.ranges) require("input", input, inputs);
}

Verifier::Verifier() : workers_(std::make_unique<runtime::WorkerPool>()) {}
Verifier::~Verifier() = default;

Verdict Verifier::verify(const Request& request, const std::stop_token& stop) const {
  for (const auto& library : request.settings.session.custom_ops) {
    if (!stamp_of(library)) throw ModelError("the custom-operator library {} does not exist", library.string());
  }
  Session session(*workers_, request.settings.session, request.scratch, stop);
  Verdict verdict = Verification(request, session).run();
  verdict.was_cut_short = verdict.outcome == Outcome::NotVerified && session.has_lost_worker();
  session.close();
  // What stops the tool may have stopped the worker first.
  throw_if_stopped(stop);
  verdict.reason = tidied(verdict.reason);
  return verdict;
}

}  // namespace onnxmill::verify
