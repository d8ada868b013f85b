#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

namespace onnxmill {

struct Demand {
  uint64_t size = 0;    ///< The larger, the sooner it starts.
  uint64_t memory = 0;  ///< Set aside while it runs.
};

/// Decides when each job may start: largest first, so that no large one is left to run alone at the end, and only
/// while their memory fits the budget. A job that exceeds the whole budget runs alone. Thread-safe.
class Admission {
 public:
  /// Jobs go by their index in `demands`.
  Admission(std::vector<Demand> demands, uint64_t budget, size_t most_running);

  /// The jobs that may start now, in order. They count as running from here on.
  std::vector<size_t> admit();

  /// Corrects the demand of a running job. False if it no longer fits: it then waits again, and must stop for now.
  bool revise(size_t job, Demand demand);

  void finish(size_t job);

 private:
  bool fits(const Demand& demand) const { return running_ == 0 || reserved_ + demand.memory <= budget_; }
  void enqueue(size_t job) { waiting_.emplace(~demands_[job].size, job); }

  std::mutex mutex_;
  std::vector<Demand> demands_;
  std::set<std::pair<uint64_t, size_t>> waiting_;
  uint64_t budget_;
  size_t most_running_;
  uint64_t reserved_ = 0;
  size_t running_ = 0;
};

}  // namespace onnxmill
