#include "runtime/worker_pool.h"

#include "support/error.h"
#include "support/input_file.h"

namespace onnxmill::runtime {
namespace {

std::filesystem::path find_worker() {
  std::error_code error;
  const auto tool = std::filesystem::read_symlink("/proc/self/exe", error);
  auto worker = tool.parent_path() / "onnxmill-verify-worker";
  if (error || !stamp_of(worker)) {
    throw UsageError(
        "verification needs ONNX Runtime, and its worker is not at {}; use a release of onnxmill, or a build with "
        "ONNXMILL_WITH_VERIFY=ON",
        worker.string());
  }
  return worker;
}

}  // namespace

WorkerPool::WorkerPool() : executable_(find_worker()) {
  auto first = take({});
  if (!first) {
    throw UsageError("verification needs ONNX Runtime, and {} does not work: {}", executable_.string(),
                     first.error().message);
  }
  give_back(std::move(*first));
}

std::expected<std::unique_ptr<WorkerProcess>, Mishap> WorkerPool::take(const std::stop_token& stop) {
  {
    const std::scoped_lock lock(mutex_);
    while (!idle_.empty()) {
      std::unique_ptr<WorkerProcess> worker = std::move(idle_.back());
      idle_.pop_back();
      if (worker->is_ready()) return worker;
    }
  }
  auto worker = std::make_unique<WorkerProcess>();
  if (const auto started = worker->start(executable_, stop); !started) return std::unexpected(started.error());
  return worker;
}

void WorkerPool::give_back(std::unique_ptr<WorkerProcess> worker) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(worker));
}

}  // namespace onnxmill::runtime
