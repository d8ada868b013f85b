#include "runtime/worker_process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <vector>

#include "runtime/complaint.h"
#include "support/error.h"
#include "support/text.h"

namespace onnxmill::runtime {
namespace {

class TimedOut : public std::exception {};

/// Gives the process's id, or -1 with `errno` set.
pid_t spawn(std::string program, std::string library, int input, int log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);

  // In a process group of its own it does not get the terminal's Ctrl-C, which the tool could take for a verdict.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t no_signals;
  sigemptyset(&no_signals);
  posix_spawnattr_setsigmask(&attributes, &no_signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  const std::array<char*, 3> arguments{program.data(), library.data(), nullptr};
  // Huge pages halve what the system spends on loading a large model. Only the environment can ask malloc for them.
  std::string huge_pages = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1";
  std::vector<char*> environment{huge_pages.data()};
  for (char** entry = environ; *entry; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);
  pid_t id = -1;
  const int error = posix_spawn(&id, program.c_str(), &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  return error == 0 ? id : -1;
}

std::string last_line_of(const Descriptor& file) {
  std::array<char, 512> tail{};
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  const ssize_t count = ::pread(file.get(), tail.data(), tail.size(), std::max<off_t>(0, size - std::ssize(tail)));
  const std::string_view text = trimmed({tail.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))});
  return std::string(text.substr(text.rfind('\n') + 1));
}

bool is_fault(int signal) {
  return signal == SIGSEGV || signal == SIGFPE || signal == SIGABRT || signal == SIGILL || signal == SIGBUS;
}

std::unexpected<WorkerFailure> lost(std::string message) {
  return std::unexpected(WorkerFailure{WorkerFailure::Kind::Lost, std::move(message)});
}

}  // namespace

std::expected<void, WorkerFailure> WorkerProcess::start(const std::filesystem::path& executable,
                                                        const std::stop_token& stop) {
  const auto cannot_start = [] { return lost("the worker cannot be started: " + last_system_error()); };
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return cannot_start();
  socket_ = Descriptor(ends[0]);
  {
    const Descriptor far_end(ends[1]);
    log_ = Descriptor(::memfd_create("worker log", MFD_CLOEXEC));
    if (log_) id_ = spawn(executable, library_, far_end.get(), log_.get());
    if (id_ < 0) return cannot_start();
  }

  constexpr double kSecondsToStart = 60;
  const auto greeting = exchange(nullptr, kSecondsToStart, stop);
  if (!greeting) return lost(greeting.error().message);
  if (greeting->words.size() != 2 || greeting->words.front() != kGreeting) {
    end();
    return lost("the worker belongs to another version of onnxmill");
  }
  runtime_version_ = greeting->words.back();
  return {};
}

bool WorkerProcess::is_ready() const {
  // Between requests a worker is silent, so the only thing to hear is that it has gone.
  pollfd watch{.fd = socket_.get(), .events = POLLIN, .revents = 0};
  return id_ > 0 && ::poll(&watch, 1, 0) == 0;
}

std::expected<Message, WorkerFailure> WorkerProcess::exchange(const Message* request, double seconds,
                                                              const std::stop_token& stop) {
  if (id_ < 0) return lost("the worker has ended");
  const auto began = std::chrono::steady_clock::now();
  const Channel channel(socket_.get(), [&] {
    throw_if_stopped(stop);
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() > seconds) throw TimedOut();
  });
  try {
    if (request) channel.send(*request);
    Message answer = channel.receive();
    if (answer.kind == Message::Kind::Done) return answer;
    const auto kind =
        answer.kind == Message::Kind::Unsupported ? WorkerFailure::Kind::Unsupported : WorkerFailure::Kind::Refused;
    return std::unexpected(WorkerFailure{kind, plain_complaint(answer.words.at(0))});
  } catch (const ChannelClosed&) {
    return std::unexpected(cause_of_death());
  } catch (const TimedOut&) {
    end();
    return lost(fmt::format("the runtime took longer than the `timeout` of {} s", seconds));
  } catch (...) {
    end();
    throw;
  }
}

int WorkerProcess::end() {
  int status = 0;
  if (id_ < 0) return status;
  ::kill(id_, SIGKILL);
  while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = -1;
  return status;
}

WorkerFailure WorkerProcess::cause_of_death() {
  const int status = end();
  if (!WIFSIGNALED(status)) {
    return {WorkerFailure::Kind::Lost,
            fmt::format("the worker exited with status {}: {}", WEXITSTATUS(status), last_line_of(log_))};
  }
  const int signal = WTERMSIG(status);
  const char* description = ::strsignal(signal);  // NOLINT(concurrency-mt-unsafe): glibc's is per thread.
  if (is_fault(signal)) return {WorkerFailure::Kind::Crashed, fmt::format("the runtime crashed ({})", description)};
  return {WorkerFailure::Kind::Lost, fmt::format("the worker was killed by signal {} ({})", signal, description)};
}

}  // namespace onnxmill::runtime
