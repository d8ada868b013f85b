#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stop_token>

#include "io/load.h"
#include "verify/intent.h"
#include "verify/settings.h"
#include "verify/verdict.h"

namespace onnxmill::runtime {
class WorkerPool;
}

namespace onnxmill::verify {

struct Request {
  std::filesystem::path original;
  std::filesystem::path candidate;  ///< With its side file beside it, if it has one.
  Settings settings;
  /// Of every pass between the two models, those of earlier stages included.
  Intent intent;
  /// What `{dir}` stands for in `settings.data`: the original's folder within its input directory.
  std::filesystem::path dir;
  /// An existing folder for temporary files, which few models need. If empty, the system's.
  std::filesystem::path scratch;
  LoadOptions load;
};

/// Compares models in ONNX Runtime, which runs in worker processes that end with this object or with the process.
///
/// Thread-safe. Each call of `verify` keeps one single-threaded worker busy while its own thread waits, so it takes
/// one core, as any other work on that thread would.
class Verifier {
 public:
  /// Throws UsageError if the worker is not installed or does not start.
  Verifier();
  ~Verifier();

  /// Whatever the runtime does is a verdict. The same request gives the same inputs, so a pipeline can be replayed
  /// and each step judged. Throws ModelError if a model or the user's data cannot be read, and Cancelled.
  Verdict verify(const Request& request, const std::stop_token& stop = {}) const;

 private:
  std::unique_ptr<runtime::WorkerPool> workers_;
};

/// Throws UsageError if the settings give sizes or ranges for something that the original lacks. That is a mistake
/// where they are for one model, but not where they are for a zoo.
void check_names(const Request& request);

/// The memory to set aside for verifying a model of this size, side files included. The worker holds one model at a
/// time, and may hold its weights twice while it loads them.
constexpr uint64_t memory_needed(uint64_t model_bytes) { return (uint64_t{96} << 20U) + (2 * model_bytes); }

}  // namespace onnxmill::verify
