#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "batch/results.h"

namespace onnxmill {

inline constexpr std::array kStatuses = {Status::Ok,      Status::UpToDate,  Status::Failed,
                                         Status::Skipped, Status::Cancelled, Status::Planned};
inline constexpr std::array kOutcomes = {verify::Outcome::Passed, verify::Outcome::Failed,
                                         verify::Outcome::NotVerified};

/// Sums over the outputs of a run.
class Totals {
 public:
  explicit Totals(const RunResult& run);

  size_t count(Status status) const { return by_status_.at(std::to_underlying(status)); }
  size_t count(verify::Outcome outcome) const { return by_outcome_.at(std::to_underlying(outcome)); }

  size_t models = 0;
  size_t warnings = 0;
  /// Over the outputs that exist, so that before and after can be compared. An input counts once for each of them.
  uint64_t nodes_in = 0;
  uint64_t nodes_out = 0;
  uint64_t bytes_in = 0;
  uint64_t bytes_out = 0;

 private:
  std::array<size_t, kStatuses.size()> by_status_{};
  std::array<size_t, kOutcomes.size()> by_outcome_{};
};

}  // namespace onnxmill
