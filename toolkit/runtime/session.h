#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "io/load.h"
#include "runtime/settings.h"
#include "runtime/worker_pool.h"
#include "support/temporary_folder.h"

namespace onnxmill::runtime {

/// How the runtime prepares a model that it loads.
enum class Mode : uint8_t {
  Plain,
  Optimized,  ///< With its own optimizations.
  Deployed,   ///< With those, and with packed weights and planned memory: slower to load, and faster to run.
};

/// The use of one worker for one task. It holds one model at a time, and keeps one core busy while its caller waits.
class Session {
 public:
  /// `scratch` is an existing folder for temporary files; if it is empty, the system's serves.
  /// Throws ModelError if a library that the settings name is missing or is not what they say.
  Session(WorkerPool& pool, SessionSettings settings, std::filesystem::path scratch, std::stop_token stop);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  /// Hands the worker on, if nothing of this task can linger in it.
  ~Session();

  /// The runtime reads the model's own files, or a temporary copy if it cannot.
  std::expected<void, WorkerFailure> load(const LoadedModel& model, Mode mode);
  /// The runtime reads a temporary copy.
  std::expected<void, WorkerFailure> load(const Model& model, Mode mode);
  /// If an earlier run ended the worker, another takes over. `seconds` can shorten the time limit of the settings.
  std::expected<Data, WorkerFailure> run(const Data& inputs, std::optional<double> seconds = {});
  /// The processor seconds of one run, on one thread, without the passing of inputs and outputs.
  std::expected<double, WorkerFailure> time(const Data& inputs);

  /// Changes with each call of `load`.
  size_t load_count() const { return load_count_; }
  /// Such as "1.32.0"; empty if no worker ever started.
  const std::string& runtime_version() const { return runtime_version_; }
  /// Whether a worker went missing for a reason that need not lie in the models.
  bool has_lost_worker() const { return has_lost_worker_; }

 private:
  std::expected<void, WorkerFailure> ensure_worker();
  std::expected<Message, WorkerFailure> ask(const Message& request, double seconds);
  std::expected<void, WorkerFailure> load_file(const std::filesystem::path& path, Mode mode);
  std::filesystem::path write_copy(const Model& model);

  WorkerPool& pool_;
  SessionSettings settings_;
  std::filesystem::path scratch_;
  std::stop_token stop_;
  std::unique_ptr<WorkerProcess> worker_;
  Message last_load_;
  std::optional<TemporaryFolder> copies_;  ///< Made when it is first needed.
  std::string runtime_version_;
  size_t load_count_ = 0;
  uint64_t most_bytes_ = 0;  ///< Of any model that it has loaded, or any outputs that it has given.
  bool has_lost_worker_ = false;
};

}  // namespace onnxmill::runtime
