#pragma once

#include <csignal>
#include <expected>
#include <string>
#include <string_view>

namespace onnxmill::bench {

/// The one argument with which a child is started. It reads its task from standard input.
inline constexpr const char* kChildCommand = "measure-for-parent";

/// Starts this program anew. A mere fork would keep the addresses of code and data, which make some passes a little
/// faster or slower, so that all the repetitions of a run would err the same way.
///
/// While it lives, a signal to stop waits until the destructor, so that what was made after it is cleaned up first.
class Launcher {
 public:
  Launcher();
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  /// What the child printed, or else how it died. Throws Cancelled if such a signal is waiting.
  std::expected<std::string, std::string> run(std::string_view task) const;

 private:
  sigset_t deferred_{};
  sigset_t original_mask_{};
};

}  // namespace onnxmill::bench
