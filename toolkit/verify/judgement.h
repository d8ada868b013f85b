#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "passes/effects.h"
#include "verify/correspondence.h"
#include "verify/reference.h"
#include "verify/settings.h"
#include "verify/verdict.h"

namespace onnxmill::verify {

/// A new model, and what it is held to.
struct Candidate {
  const Subject& subject;
  const Correspondence& correspondence;
  const Effects& effects;
  const Settings& settings;
};

struct Judgement {
  Verdict verdict;
  /// The sample on which it failed, if one alone shows that.
  std::optional<size_t> witness;
};

/// A sample of the original, in the names and the types that the candidate takes.
runtime::Data inputs_for_candidate(const runtime::Sample& sample, const Correspondence& correspondence);

/// Runs the candidate on these samples of the reference, with the runtime's optimizations off and then on.
Judgement judge(const Candidate& candidate, std::span<const size_t> samples, Reference& reference,
                runtime::Session& session);

}  // namespace onnxmill::verify
