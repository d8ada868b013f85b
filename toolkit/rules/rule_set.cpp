#include "rules/rule_set.h"

#include <algorithm>

#include "rewrite/driver.h"
#include "rewrite/quantization.h"
#include "rules/matcher.h"
#include "rules/surroundings.h"
#include "target/acceptance.h"

namespace onnxmill::rules {

/// One application of the rules to one model. To the driver they are a single pattern.
class RuleSet::Run {
 public:
  Run(const RuleSet& set, Rewriter& rewriter, History& history, const Application& how)
      : set_(set), rewriter_(rewriter), history_(history), how_(how) {}

  Outcome finish() && {
    history_.begin_run(rewriter_.model());
    const Pattern pattern{"rules", set_.roots_,
                          [this](Node& root, Rewriter& rewriter) { return offer(root, rewriter); }};
    // An edit queues only its neighbours, and a match may reach further than that.
    while (Driver(rewriter_, {&pattern, 1}, how_.stop).run().front() > 0) {
    }
    return std::move(outcome_);
  }

 private:
  /// To explain what the driver has turned away, a pattern is tried on a copy of the model, of which this run knows
  /// nothing.
  bool offer(Node& root, Rewriter& rewriter) {
    if (&rewriter == &rewriter_) return rewrite(root);
    History history;
    history.begin_run(rewriter.model());
    return Run(set_, rewriter, history, how_).rewrite(root);
  }

  bool rewrite(Node& root) {
    const auto fires = [&](const Rule& rule) { return same_operator(rule.root(), root) && try_rule(rule, root); };
    if (how_.only) return fires(*how_.only);
    // The index would hide the rules that come close.
    if (rewriter_.is_listening()) return std::ranges::any_of(set_.rules_, fires);
    return std::ranges::any_of(lookup(root.opset()).candidates(root),
                               [&](size_t rule) { return fires(set_.rules_[rule]); });
  }

  Index::Lookup& lookup(int opset) {
    const auto known = lookups_.find(opset);
    if (known != lookups_.end()) return known->second;
    return lookups_.try_emplace(opset, set_.index_for(opset, views_), rewriter_).first->second;
  }

  bool try_rule(const Rule& rule, Node& root) {
    rewriter_.name_pattern(rule.name);
    if (const auto known = refused_.find({&rule, &root}); known != refused_.end())
      return rewriter_.decline("{}", known->second);
    const bool wants_reason = how_.only || rewriter_.is_listening();
    if (matcher_.search(rule, root, [this](const Match& match) { return take(match); }, wants_reason)) return true;
    if (how_.only) outcome_.last_miss = matcher_.reason();
    return rewriter_.decline("{}", matcher_.reason());
  }

  std::expected<void, std::string> take(const Match& match) {
    if (history_.is_own_output(match)) return std::unexpected("the rule wrote these nodes itself");
    if (how_.is_lowering && !holds_rejected_node(match)) return std::unexpected("the target runs these nodes");
    if (!how_.is_lowering && cuts_quantized_group(match)) return std::unexpected(std::string(kQuantizedGroup));
    if (auto tie = why_tied_in(match)) return std::unexpected(std::move(*tie));
    const bool is_delicate = last_bit_matters(match);
    if (is_delicate && match.rule->is_inexact && !how_.is_lowering) {
      return std::unexpected(
          "the result goes on to a rounding, a comparison or a size, where its last bit matters, and the rule is not "
          "marked `approximate`");
    }
    const size_t first_new_id = rewriter_.model().node_id_limit();
    if (const auto done = substitute(match, rewriter_, views_, how_.is_lowering); !done) {
      refused_[{match.rule, match.nodes.front()}] = done.error().reason;
      outcome_.last_refusal = done.error();
      return std::unexpected(done.error().reason);
    }
    history_.record(match, first_new_id);
    delicate_.resize(first_new_id);
    delicate_.resize(rewriter_.model().node_id_limit(), is_delicate);
    ++outcome_.counts[match.rule];
    return {};
  }

  bool last_bit_matters(const Match& match) {
    return std::ranges::any_of(match.rule->match.graph().outputs(), [&](const Port& port) {
      const Value* output = match[port.value].value;
      if (rewriter_.last_bit_matters(output)) return rewriter_.fact(output).element != ElementType::Bool;
      return output->producer()->id() < delicate_.size() && delicate_[output->producer()->id()];
    });
  }

  bool holds_rejected_node(const Match& match) {
    return std::ranges::any_of(match.nodes, [&](const Node* node) { return acceptance_.of(*node).has_value(); });
  }

  const RuleSet& set_;
  Rewriter& rewriter_;
  History& history_;
  const Application& how_;
  OpsetViews views_{rewriter_, set_.converter_};
  Matcher matcher_{rewriter_, views_};
  Acceptance acceptance_{rewriter_.target(), rewriter_.facts()};
  std::map<int, Index::Lookup> lookups_;
  /// Taking a replacement back queues its root again, where it would be written and taken back without end.
  std::map<std::pair<const Rule*, const Node*>, std::string> refused_;
  /// By node: it was written in place of a value whose last bit matters, after the Rewriter had found those.
  std::vector<bool> delicate_;
  Outcome outcome_;
};

RuleSet::RuleSet(std::vector<Rule> rules, OpsetConverter converter) : rules_(std::move(rules)), converter_(converter) {
  for (const Rule& rule : rules_) {
    if (!std::ranges::contains(roots_, rule.root().op())) roots_.push_back(rule.root().op());
  }
}

Outcome RuleSet::apply(Rewriter& rewriter, History& history, const Application& how) const {
  return rules_.empty() ? Outcome() : Run(*this, rewriter, history, how).finish();
}

const Index& RuleSet::index_for(int opset, OpsetViews& views) const {
  const std::scoped_lock lock(mutex_);
  return indexes_.try_emplace(opset, rules_, opset, views).first->second;
}

}  // namespace onnxmill::rules
