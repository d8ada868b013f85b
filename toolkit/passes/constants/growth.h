#pragma once

#include <cstdint>

#include "passes/pass.h"

namespace onnxmill::passes {

/// Decides whether a model may store tensors that it used to compute.
struct GrowthRule {
  /// Results of up to this many bytes are always stored.
  uint64_t small_result_size = 4096;
  /// What larger generated tensors may add in all, as a share of the model's weights.
  double max_growth = 0.02;

  /// Whether `bytes` more fit in that share. If they do, they are charged to it.
  bool charge(uint64_t bytes, PassContext& context) const {
    const double allowance = max_growth * static_cast<double>(context.initial_weight_bytes());
    if (static_cast<double>(context.generated_bytes) + static_cast<double>(bytes) > allowance) return false;
    context.generated_bytes += bytes;
    return true;
  }
};

}  // namespace onnxmill::passes
