#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "rules/history.h"
#include "rules/index.h"
#include "rules/rule.h"
#include "rules/substitution.h"

namespace onnxmill::rules {

struct Application {
  /// Take only matches that hold a node which the target rejects.
  bool is_lowering = false;
  /// If given, no other rule is tried.
  const Rule* only = nullptr;
  std::stop_token stop;
};

struct Outcome {
  std::map<const Rule*, size_t> counts;  ///< Of the rules that fired.
  Refusal last_refusal;                  ///< Of a replacement that was taken back.
  std::string last_miss;                 ///< With `only`: why it last declined.
};

/// Rules, ready to be applied to many models at once. Of those that match at a node, the first wins.
class RuleSet {
 public:
  RuleSet(std::vector<Rule> rules, OpsetConverter converter);

  std::span<const Rule> rules() const { return rules_; }
  const OpsetConverter& converter() const { return converter_; }

  /// Until none fires. Throws ModelError if some form a cycle, and Cancelled.
  Outcome apply(Rewriter& rewriter, History& history, const Application& how = {}) const;

 private:
  class Run;

  const Index& index_for(int opset, OpsetViews& views) const;

  std::vector<Rule> rules_;
  OpsetConverter converter_;
  std::vector<Op> roots_;
  mutable std::mutex mutex_;
  mutable std::map<int, Index> indexes_;
};

}  // namespace onnxmill::rules
