#pragma once

#include <cstdint>

#include "passes/pass.h"

namespace onnxmill::passes {

/// The bytes that generated tensors have added to the model in this stage.
struct Growth {
  uint64_t by_small_results = 0;
  uint64_t by_others = 0;
};

/// Decides whether a model may store tensors that it used to compute.
struct GrowthRule {
  /// A shape or a scalar takes no more room in a file than the node that gave it.
  static constexpr uint64_t kNodeBytes = 64;
  /// The allowance of small results holds this many of the largest.
  static constexpr uint64_t kSmallResults = 8;

  /// Results of up to this many bytes have an allowance of their own, so that they fold in a model without weights too.
  uint64_t small_result_size = 4096;
  /// What the other generated tensors may add in all, as a share of the model's weights.
  double max_growth = 0.02;

  /// Whether `bytes` more fit in that share. If they do, they are charged to it.
  bool charge(uint64_t bytes, PassContext& context) const {
    return charge(bytes, context.state<Growth>().by_others,
                  max_growth * static_cast<double>(context.initial_weight_bytes()));
  }

  /// The same for a small result, which draws on its own allowance first.
  bool charge_small(uint64_t bytes, PassContext& context) const {
    const double allowance = kSmallResults * static_cast<double>(small_result_size);
    return bytes <= kNodeBytes || charge(bytes, context.state<Growth>().by_small_results, allowance) ||
           charge(bytes, context);
  }

 private:
  static bool charge(uint64_t bytes, uint64_t& grown, double allowance) {
    if (static_cast<double>(grown) + static_cast<double>(bytes) > allowance) return false;
    grown += bytes;
    return true;
  }
};

}  // namespace onnxmill::passes
