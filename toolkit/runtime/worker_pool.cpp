#include "runtime/worker_pool.h"

#include "support/error.h"
#include "support/input_file.h"

namespace onnxmill::runtime {
namespace {

std::filesystem::path worker_path() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "onnxmill-verify-worker";
}

}  // namespace

void WorkerPool::check(const std::filesystem::path& library) {
  const std::filesystem::path executable = worker_path();
  if (!stamp_of(executable)) {
    throw UsageError(
        "verification needs ONNX Runtime, and its worker is not at {}; use a release of onnxmill, or a build with "
        "ONNXMILL_WITH_VERIFY=ON",
        executable.string());
  }
  if (!library.empty()) return;
  auto first = take({}, {});
  if (!first) {
    throw UsageError("verification needs ONNX Runtime, and {} does not work: {}", executable.string(),
                     first.error().message);
  }
  give_back(std::move(*first));
}

std::expected<std::unique_ptr<WorkerProcess>, WorkerFailure> WorkerPool::take(const std::filesystem::path& library,
                                                                              const std::stop_token& stop) {
  const std::filesystem::path executable = worker_path();
  const auto wanted = library.empty() ? executable.parent_path().parent_path() / "lib/onnxmill/libonnxruntime.so.1"
                                      : std::filesystem::absolute(library);
  {
    const std::scoped_lock lock(mutex_);
    while (!idle_.empty()) {
      std::unique_ptr<WorkerProcess> worker = std::move(idle_.back());
      idle_.pop_back();
      if (worker->library() == wanted && worker->is_ready()) return worker;
    }
  }
  auto worker = std::make_unique<WorkerProcess>(wanted);
  if (const auto started = worker->start(executable, stop); !started) return std::unexpected(started.error());
  return worker;
}

void WorkerPool::give_back(std::unique_ptr<WorkerProcess> worker) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(worker));
}

}  // namespace onnxmill::runtime
