#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <stop_token>
#include <utility>

namespace onnxmill {

/// A failure whose message is written for the user: one line that names the cause.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Costs one model; the others carry on. Whoever catches it adds the model's name.
class ModelError : public Error {
 public:
  using Error::Error;
};

/// The command line or the pipeline is wrong. Raised before anything is written.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Unwinds work that was asked to stop.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled();
}

}  // namespace onnxmill
