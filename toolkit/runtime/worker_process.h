#pragma once

#include <sys/types.h>

#include <cstdint>
#include <expected>
#include <filesystem>
#include <stop_token>
#include <string>

#include "runtime/protocol.h"
#include "support/descriptor.h"

namespace onnxmill::runtime {

/// Why the runtime gave no result.
struct WorkerFailure {
  enum class Kind : uint8_t {
    Refused,      ///< It found fault with the model or the inputs.
    Unsupported,  ///< It lacks a kernel, an opset or memory.
    Crashed,      ///< The worker died by its own fault.
    Lost,         ///< The worker was killed, ran out of time, or did not start.
  };

  Kind kind = Kind::Refused;
  std::string message;

  bool ended_worker() const { return kind == Kind::Crashed || kind == Kind::Lost; }
};

/// One worker, from its start until it is killed.
class WorkerProcess {
 public:
  /// `library` is the absolute path of ONNX Runtime.
  explicit WorkerProcess(std::filesystem::path library) : library_(std::move(library)) {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { end(); }

  /// Starts it and waits for its greeting.
  std::expected<void, WorkerFailure> start(const std::filesystem::path& executable, const std::stop_token& stop);
  const std::filesystem::path& library() const { return library_; }
  const std::string& runtime_version() const { return runtime_version_; }
  /// Whether it is there to take a request.
  bool is_ready() const;
  /// The worker is killed if it takes longer than `seconds`, or if this throws Cancelled.
  std::expected<Message, WorkerFailure> ask(const Message& request, double seconds, const std::stop_token& stop) {
    return exchange(&request, seconds, stop);
  }

 private:
  std::expected<Message, WorkerFailure> exchange(const Message* request, double seconds, const std::stop_token& stop);
  /// Gives the status that `waitpid` reports.
  int end();
  WorkerFailure cause_of_death();

  std::filesystem::path library_;
  std::string runtime_version_;
  pid_t id_ = -1;
  Descriptor socket_;
  Descriptor log_;  ///< What it prints, which explains a failure to start.
};

}  // namespace onnxmill::runtime
