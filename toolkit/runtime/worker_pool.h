#pragma once

#include <expected>
#include <filesystem>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "runtime/worker_process.h"

namespace onnxmill::runtime {

/// Starts workers on demand and keeps them between models, since starting one costs more than verifying a small model.
/// They end with this object or with the process. Thread-safe.
class WorkerPool {
 public:
  /// Throws UsageError unless a worker is installed beside the running program, and starts.
  /// A `library` of the user's is left for its first use to try.
  void check(const std::filesystem::path& library = {});

  /// An idle worker with that library of ONNX Runtime, or else a new one; there are never more than are in use at
  /// once. An empty path stands for the library that comes with onnxmill.
  std::expected<std::unique_ptr<WorkerProcess>, WorkerFailure> take(const std::filesystem::path& library,
                                                                    const std::stop_token& stop);
  void give_back(std::unique_ptr<WorkerProcess> worker);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<WorkerProcess>> idle_;
};

}  // namespace onnxmill::runtime
