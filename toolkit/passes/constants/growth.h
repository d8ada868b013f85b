#pragma once

#include <cstdint>

#include "passes/pass.h"

namespace onnxmill::passes {

/// The bytes that large generated tensors have added to the model in this stage.
struct Growth {
  uint64_t bytes = 0;
};

/// Decides whether a model may store tensors that it used to compute.
struct GrowthRule {
  /// Results of up to this many bytes are always stored.
  uint64_t small_result_size = 4096;
  /// What larger generated tensors may add in all, as a share of the model's weights.
  double max_growth = 0.02;

  /// Whether `bytes` more fit in that share. If they do, they are charged to it.
  bool charge(uint64_t bytes, PassContext& context) const {
    const double allowance = max_growth * static_cast<double>(context.initial_weight_bytes());
    uint64_t& grown = context.state<Growth>().bytes;
    if (static_cast<double>(grown) + static_cast<double>(bytes) > allowance) return false;
    grown += bytes;
    return true;
  }
};

}  // namespace onnxmill::passes
