// Measuring the values that layers read. The model gets nodes that reduce each to a few numbers a channel, so the
// values themselves never leave the runtime.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "passes/quantize/choices.h"
#include "passes/quantize/sample_runner.h"
#include "passes/quantize/weights.h"
#include "rewrite/rewriter.h"

namespace onnxmill::quantization {

struct Watch {
  Value* value;
  int64_t channels = 1;
  /// The rank of an image, whose channels are its second axis; 0 if they are the last axis.
  int64_t image_rank = 0;
};

/// The input of each product and convolution, and each result that could be held as integers. Like `find_weights`, it
/// gives the same order for a clone.
std::vector<Watch> find_watches(std::span<const Weight> weights, Rewriter& rewriter);

/// One for each watch. What lies in a loop, or in a branch that no sample takes, is not seen.
std::vector<Activation> measure_activations(const Model& model, SampleRunner& samples);

/// Finds the activation of a watched value.
class Activations {
 public:
  /// `activations` may be empty.
  Activations(std::span<const Watch> watches, std::span<const Activation> activations);

  /// Null if the value was not seen with that many channels. Any number will do for 0.
  const Activation* find(const Value* value, int64_t channels = 0) const;

 private:
  std::unordered_multimap<const Value*, const Activation*> by_value_;
};

}  // namespace onnxmill::quantization
