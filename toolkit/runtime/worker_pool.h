#pragma once

#include <expected>
#include <filesystem>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "runtime/worker_process.h"

namespace onnxmill::runtime {

/// Keeps workers between models, since starting one costs more than verifying a small model. Thread-safe.
class WorkerPool {
 public:
  /// Finds the worker's executable beside the running one, and tries it. Throws UsageError.
  WorkerPool();

  /// An idle worker, or else a new one; so there are never more than are in use at once.
  std::expected<std::unique_ptr<WorkerProcess>, Mishap> take(const std::stop_token& stop);
  void give_back(std::unique_ptr<WorkerProcess> worker);

 private:
  std::filesystem::path executable_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<WorkerProcess>> idle_;
};

}  // namespace onnxmill::runtime
