// Which inputs and outputs of a candidate stand for which values of the original.
#pragma once

#include <expected>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "passes/effects.h"
#include "runtime/axes.h"
#include "verify/verdict.h"

namespace onnxmill::verify {

struct Correspondence {
  struct Link {
    Value* original;
    const Port* candidate;
  };

  std::vector<Link> inputs;
  std::vector<Link> outputs;
  /// The original's dynamic axes that the candidate takes at one size only.
  runtime::GivenSizes fixed;
};

/// Gives a verdict instead if the interface changed in a way that was not intended, or that cannot be followed.
std::expected<Correspondence, Verdict> correspond(const Graph& original, const Graph& candidate,
                                                  const Effects& effects);

}  // namespace onnxmill::verify
