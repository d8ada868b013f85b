#pragma once

#include <algorithm>
#include <cstdint>

#include "passes/pass.h"

namespace onnxmill::passes {

/// The bytes that generated tensors have added to the model in this stage.
struct Growth {
  uint64_t by_small_results = 0;
  uint64_t by_others = 0;

  /// For when bytes have been freed again.
  void refund(uint64_t bytes) { by_small_results -= std::min(by_small_results, bytes); }
};

/// Decides whether a model may store tensors that it used to compute.
struct GrowthRule {
  uint64_t small_result_size = 4096;
  /// What small results may add in all. It does not depend on the weights, of which a model may have none.
  uint64_t small_growth = 8 * std::min(small_result_size, UINT64_MAX / 8);
  /// What other generated tensors may add in all, as a share of the model's weights.
  double max_growth = 0.02;

  /// Whether `bytes` more fit in that share. If they do, they are charged to it.
  bool charge(uint64_t bytes, PassContext& context) const {
    const double allowance = max_growth * static_cast<double>(context.initial_weight_bytes());
    return add_within(allowance, bytes, context.state<Growth>().by_others);
  }

  /// The same for a small result, which draws on `small_growth` first.
  bool charge_small(uint64_t bytes, PassContext& context) const {
    return add_within(static_cast<double>(small_growth), bytes, context.state<Growth>().by_small_results) ||
           charge(bytes, context);
  }

 private:
  static bool add_within(double allowance, uint64_t bytes, uint64_t& total) {
    if (static_cast<double>(total) + static_cast<double>(bytes) > allowance) return false;
    total += bytes;
    return true;
  }
};

}  // namespace onnxmill::passes
