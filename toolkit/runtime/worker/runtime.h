#pragma once

#include <memory>

#include "runtime/protocol.h"

namespace onnxmill::runtime {

/// ONNX Runtime on one thread, with its own optimizations off, holding at most one model.
class Runtime {
 public:
  Runtime();
  ~Runtime();

  /// What the runtime throws becomes the answer.
  Message answer(const Message& request);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace onnxmill::runtime
