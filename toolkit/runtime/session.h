#pragma once

#include <expected>
#include <filesystem>
#include <memory>
#include <stop_token>

#include "io/load.h"
#include "runtime/settings.h"
#include "runtime/worker_pool.h"

namespace onnxmill::runtime {

/// The use of one worker for one request. It holds one model at a time.
class Session {
 public:
  /// `scratch` is an existing folder for temporary files; if it is empty, the system's serves.
  Session(WorkerPool& pool, SessionSettings settings, std::filesystem::path scratch, std::stop_token stop)
      : pool_(pool), settings_(std::move(settings)), scratch_(std::move(scratch)), stop_(std::move(stop)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// The runtime reads the model's own files, or a temporary copy if it cannot or the model was `edited`.
  std::expected<void, Mishap> load(const LoadedModel& model, bool edited = false);
  std::expected<Data, Mishap> run(const Data& inputs);
  /// Frees the model, and hands the worker on if nothing of this request can linger in it.
  void close();
  /// Whether the worker went missing for a reason that need not lie in the models.
  bool has_lost_worker() const { return has_lost_worker_; }

 private:
  std::unexpected<Mishap> note(const Mishap& mishap);
  std::expected<void, Mishap> load_file(const std::filesystem::path& path);
  std::filesystem::path write_copy(const Model& model);

  WorkerPool& pool_;
  SessionSettings settings_;
  std::filesystem::path scratch_;
  std::stop_token stop_;
  std::unique_ptr<WorkerProcess> worker_;
  std::filesystem::path copies_;  ///< A folder of this session's own; empty until one is needed.
  uint64_t bytes_handled_ = 0;
  bool has_lost_worker_ = false;
};

}  // namespace onnxmill::runtime
