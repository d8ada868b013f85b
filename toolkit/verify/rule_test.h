// Tests a user's rule: models that are its match are compared, in ONNX Runtime, with what the rule makes of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

#include "rules/rule_set.h"
#include "runtime/worker_pool.h"
#include "verify/settings.h"

namespace onnxmill::verify {

struct RuleVerdict {
  enum class Kind : uint8_t { Passed, Approximate, Untested, Failed };

  Kind kind = Kind::Untested;
  std::string reason;         ///< One line, if it is untested or failed.
  size_t models = 0;          ///< On how many the two sides were compared.
  double relative_error = 0;  ///< The largest, of a whole output.
};

constexpr std::string_view word_for(RuleVerdict::Kind kind) {
  using enum RuleVerdict::Kind;
  if (kind == Passed || kind == Failed) return kind == Passed ? "passed" : "failed";
  return kind == Approximate ? "approximate" : "untested";
}

/// The rule also fails if it is part of a cycle among those of `set`.
/// Throws ModelError if a library cannot be read, and Cancelled.
RuleVerdict test_rule(const rules::Rule& rule, const rules::RuleSet& set, runtime::WorkerPool& workers,
                      const Settings& settings, const std::stop_token& stop);

}  // namespace onnxmill::verify
