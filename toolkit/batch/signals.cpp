#include "batch/signals.h"

#include <pthread.h>

#include <chrono>
#include <cstdlib>

#include "support/error.h"

namespace onnxmill {
namespace {

constexpr int kExitAfterSignal = 128;

bool is_ignored(int signal) {
  struct sigaction action{};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

SignalWatch::SignalWatch() {
  ::sigemptyset(&watched_);
  ::sigaddset(&watched_, SIGINT);
  ::sigaddset(&watched_, SIGTERM);
  if (!is_ignored(SIGHUP)) ::sigaddset(&watched_, SIGHUP);  // As under nohup.

  ::pthread_sigmask(SIG_BLOCK, &watched_, &blocked_before_);
  thread_ = std::thread(&SignalWatch::watch, this);
}

SignalWatch::~SignalWatch() {
  is_closing_ = true;
  ::pthread_kill(thread_.native_handle(), SIGINT);
  thread_.join();
  ::pthread_sigmask(SIG_SETMASK, &blocked_before_, nullptr);
}

void SignalWatch::watch() {
  using std::chrono::steady_clock;
  steady_clock::time_point first;
  for (int signal = 0; ::sigwait(&watched_, &signal) == 0 && !is_closing_;) {
    if (exit_status_ == 0) {
      exit_status_ = kExitAfterSignal + signal;
      first = steady_clock::now();
      stop_.request_stop();
    } else if (steady_clock::now() - first >= std::chrono::seconds(1)) {
      // Any sooner, and it is the same request: `timeout`, for one, signals both the process and its group.
      std::_Exit(kExitAfterSignal + signal);
    }
  }
}

int run_until_signal(const std::function<int(const std::stop_token&)>& work) {
  const SignalWatch signals;
  try {
    const int status = work(signals.token());
    return signals.exit_status() != 0 ? signals.exit_status() : status;
  } catch (const Cancelled&) {
    return signals.exit_status();
  }
}

}  // namespace onnxmill
