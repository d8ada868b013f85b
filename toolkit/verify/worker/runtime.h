#pragma once

#include <memory>

#include "verify/protocol.h"

namespace onnxmill::verify {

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

}  // namespace onnxmill::verify
