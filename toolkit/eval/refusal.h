// How the evaluator gives up: a kernel throws, and `evaluate` turns that into a Refusal.
#pragma once

#include <exception>

namespace onnxmill::eval {

class Refused : public std::exception {
 public:
  /// `reason` is a string literal.
  explicit Refused(const char* reason) : reason_(reason) {}
  const char* what() const noexcept override { return reason_; }

 private:
  const char* reason_;
};

[[noreturn, gnu::noinline, gnu::cold]] inline void refuse(const char* reason) { throw Refused(reason); }

inline void require(bool condition, const char* reason) {
  if (!condition) refuse(reason);
}

}  // namespace onnxmill::eval
