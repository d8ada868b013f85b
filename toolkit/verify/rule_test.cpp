#include "verify/rule_test.h"

#include <algorithm>
#include <set>

#include "io/save.h"
#include "ir/clone.h"
#include "rules/trial_models.h"
#include "schema/signature.h"
#include "support/temporary_folder.h"
#include "verify/verifier.h"

namespace onnxmill::verify {
namespace {

constexpr size_t kWantedModels = 20;
constexpr size_t kMaxRuns = 80;
constexpr uint64_t kMaxDraws = 4'000;

/// A node of an operator that ONNX Runtime cannot have by itself, or null.
const Node* custom_node_of(const rules::Rule& rule) {
  for (const rules::Side* side : {&rule.match, &rule.replacement}) {
    for (const Node* node : side->nodes) {
      if (node->is(Op::Unknown) && node->domain() != kMicrosoftDomain && node->domain() != "ai.onnx.ml") return node;
    }
  }
  return nullptr;
}

class RuleTest {
 public:
  RuleTest(const rules::Rule& rule, const rules::RuleSet& set, runtime::WorkerPool& workers, const Settings& settings,
           const std::stop_token& stop)
      : rule_(rule), set_(set), workers_(workers), settings_(settings), stop_(stop) {
    const Node* custom = settings.session.custom_ops.empty() ? custom_node_of(rule) : nullptr;
    if (custom) {
      obstacle_ = fmt::format("ONNX Runtime has no {}.{}; name a library that has it with --custom-ops",
                              custom->domain(), custom->op_type());
    }
  }

  RuleVerdict run() && {
    if (rule_.examples.empty()) try_drawn({}, kWantedModels);
    for (const rules::Example& example : rule_.examples) {
      if (!has_failed()) try_example(example);
    }
    if (has_failed()) return verdict_;
    using enum RuleVerdict::Kind;
    if (verdict_.models > 0) {
      verdict_.kind = rule_.is_approximate ? Approximate : Passed;
    } else if (fired_ == 0 && !changed_result_.empty()) {
      fail(changed_result_);
    } else if (!obstacle_.empty()) {
      verdict_.reason = obstacle_;
    } else {
      verdict_.reason = fired_ > 0 ? not_run_
                                   : fmt::format("no model that it fires on was found, so give it `examples`{}{}",
                                                 declined_.empty() ? "" : "; on one, ", declined_);
    }
    return verdict_;
  }

 private:
  bool has_failed() const { return verdict_.kind == RuleVerdict::Kind::Failed; }
  void fail(std::string reason) {
    verdict_.kind = RuleVerdict::Kind::Failed;
    verdict_.reason = std::move(reason);
  }

  void try_example(const rules::Example& example) {
    const size_t fired_before = fired_;
    declined_.clear();
    if (example.model) {
      try_model({clone(*example.model), fmt::format("the example at {}", example.where)});
    } else {
      try_drawn(example, example.inputs.size() == rule_.match.graph().inputs().size() ? 1 : kWantedModels);
    }
    if (fired_ == fired_before && !has_failed())
      fail(fmt::format("it does not fire on the example at {}: {}", example.where, declined_));
  }

  void try_drawn(const rules::Example& example, size_t wanted) {
    const size_t enough_models = verdict_.models + wanted;
    const size_t enough_runs = fired_ + (obstacle_.empty() ? kMaxRuns : 1);
    std::set<std::string> seen;
    for (uint64_t seed = 0;
         seed < kMaxDraws && verdict_.models < enough_models && fired_ < enough_runs && !has_failed(); ++seed) {
      throw_if_stopped(stop_);
      rules::TrialModel trial = rules::draw_trial_model(rule_, example, seed);
      if (!trial.model && declined_.empty()) declined_ = trial.label;
      if (trial.model && seen.insert(trial.label).second) try_model(std::move(trial));
    }
  }

  void try_model(rules::TrialModel trial) {
    Model& before = *trial.model;
    try {
      schema::check_signatures(before);
      // A fusion is of no use before the opset has its operator.
      if (before.opset() < rule_.replacement.opset()) set_.converter().convert(before, rule_.replacement.opset());
    } catch (const ModelError& error) {
      declined_ = error.what();
      return;
    }
    const std::unique_ptr<Model> after = clone(before);
    try {
      if (!fires(before, *after, trial.label)) return;
      ++fired_;
      apply(*clone(before), nullptr);
    } catch (const ModelError& cycle) {
      return fail(cycle.what());
    }
    if (obstacle_.empty()) compare(before, *after, trial.label);
  }

  rules::Outcome apply(Model& model, const rules::Rule* only) {
    Rewriter rewriter(model);
    rules::History history;
    model.mark_edited();
    return set_.apply(rewriter, history, {.only = only, .stop = stop_});
  }

  bool fires(const Model& before, Model& after, const std::string& label) {
    const rules::Outcome outcome = apply(after, &rule_);
    const auto& [reason, change] = outcome.last_refusal;
    if (change != rules::Change::None && changed_result_.empty())
      changed_result_ = fmt::format("on {}: {}", label, reason);
    // Another type or rank would stop the rule on any model, but sizes that are dynamic would not.
    if (change == rules::Change::Sizes && obstacle_.empty() && ++checked_originals_ <= kMaxRuns &&
        verdict_on(before, before).outcome == Outcome::Passed) {
      fail(fmt::format("on {}: {}", label, reason));
    }
    if (outcome.counts.empty()) declined_ = outcome.last_miss.empty() ? "nothing in it matches" : outcome.last_miss;
    return !outcome.counts.empty();
  }

  Verdict verdict_on(const Model& before, const Model& after) {
    const TemporaryFolder folder("onnxmill-rule");
    save_model(before, folder.path() / "match.onnx");
    save_model(after, folder.path() / "replacement.onnx");
    Verifier verifier(workers_, {.original = folder.path() / "match.onnx", .settings = settings_}, stop_);
    return verifier.verify(folder.path() / "replacement.onnx", {});
  }

  void compare(const Model& before, const Model& after, const std::string& label) {
    const Verdict verdict = verdict_on(before, after);
    if (verdict.outcome == Outcome::NotVerified) {
      not_run_ = fmt::format("on {}: {}", label, verdict.reason);
      return;
    }
    ++verdict_.models;
    for (const OutputFigures& output : verdict.outputs)
      verdict_.relative_error = std::max(verdict_.relative_error, output.relative_error.value_or(0));
    const bool may_differ = rule_.is_approximate && !verdict.outputs.empty();
    if (verdict.outcome == Outcome::Failed && !may_differ) fail(fmt::format("on {}: {}", label, verdict.reason));
  }

  const rules::Rule& rule_;
  const rules::RuleSet& set_;
  runtime::WorkerPool& workers_;
  const Settings& settings_;
  std::stop_token stop_;
  RuleVerdict verdict_;
  size_t fired_ = 0;
  size_t checked_originals_ = 0;
  /// The reasons for which the rule may end up untested.
  std::string obstacle_;
  std::string declined_;
  std::string not_run_;
  std::string changed_result_;
};

}  // namespace

RuleVerdict test_rule(const rules::Rule& rule, const rules::RuleSet& set, runtime::WorkerPool& workers,
                      const Settings& settings, const std::stop_token& stop) {
  return RuleTest(rule, set, workers, settings, stop).run();
}

}  // namespace onnxmill::verify
