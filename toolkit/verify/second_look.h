// For an output that did not agree at first sight: whether the original differs as much from itself.
#pragma once

#include <cstddef>
#include <string>

#include "verify/comparison.h"
#include "verify/reference.h"

namespace onnxmill::verify {

/// What the new model gave in one run, in place of one output of the original.
struct Observation {
  size_t sample = 0;
  runtime::Mode mode = runtime::Mode::Plain;
  std::string output;  ///< The original's name for it.
  runtime::Datum value;
};

/// Runs the original again, no more often than it takes to excuse the difference.
Comparison weigh_against_noise(const Observation& observation, const Criteria& criteria, Reference& reference);

}  // namespace onnxmill::verify
