#pragma once

#include <memory>
#include <string>

#include "runtime/protocol.h"

namespace onnxmill::runtime {

/// ONNX Runtime on one thread, holding at most one model. A process can have only one.
class Runtime {
 public:
  /// Throws if `library` is not ONNX Runtime, or is too old.
  explicit Runtime(const char* library);
  ~Runtime();

  /// Such as "1.32.0".
  const std::string& version() const { return version_; }
  /// What the runtime throws becomes the answer.
  Message answer(const Message& request);

 private:
  struct State;
  std::string version_;
  std::unique_ptr<State> state_;
};

}  // namespace onnxmill::runtime
