// Choosing which layers take a cheaper form, so that the error at the model's outputs stays within a budget.
//
// A layer's own error says little about the model's, so errors are measured. There are too many layers to try each, but
// squared errors roughly add up and a few layers cause most of them, so the worst groups are halved again and again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace onnxmill::quantization {

struct Candidate {
  double gain;    ///< What its cheaper form saves, in any unit.
  uint64_t kind;  ///< Neighbours of one kind tend to be alike, and are kept in one group for as long as possible.
};

struct Trial {
  std::span<const size_t> taken;  ///< The candidates that get their cheaper form.
  bool is_quick;                  ///< A rough figure, from a few samples, will do.
};

struct Selection {
  std::vector<bool> taken;  ///< By candidate.
  double error;             ///< As measured on all samples. Above the budget only if nothing is taken.
};

/// The fewest calls of `measure` that a search can do with.
inline constexpr int64_t kLeastRuns = 8;

/// Calls `measure` at most `runs_left` times, and counts that down.
Selection select_within(double budget, std::span<const Candidate> candidates,
                        const std::function<double(const Trial&)>& measure, int64_t& runs_left);

}  // namespace onnxmill::quantization
