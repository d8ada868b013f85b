#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <stop_token>
#include <thread>

namespace onnxmill {

/// Turns SIGINT, SIGTERM and SIGHUP into a request to stop. Another of them, a second or more later, ends the process
/// at once. Create it before any other thread, since threads inherit the signals that they leave to it.
class SignalWatch {
 public:
  SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

  std::stop_token token() const { return stop_.get_token(); }
  /// 128 plus the number of the signal that came; 0 if none has.
  int exit_status() const { return exit_status_; }

 private:
  void watch();

  sigset_t watched_{};
  sigset_t blocked_before_{};
  std::stop_source stop_;
  std::atomic<int> exit_status_ = 0;
  std::atomic<bool> is_closing_ = false;
  std::thread thread_;
};

/// Runs `work` under a SignalWatch, and gives its exit status, or the signal's. `work` may throw Cancelled.
int run_until_signal(const std::function<int(const std::stop_token&)>& work);

}  // namespace onnxmill
