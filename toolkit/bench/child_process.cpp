#include "bench/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <optional>

#include "support/descriptor.h"
#include "support/error.h"
#include "support/whole_file.h"

namespace onnxmill::bench {
namespace {

[[noreturn]] void become_child(const Descriptor& input, const Descriptor& output) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(input.get(), STDIN_FILENO);
  ::dup2(output.get(), STDOUT_FILENO);
  ::execl("/proc/self/exe", "onnxmill-bench", kChildCommand, nullptr);
  ::_exit(127);
}

/// Empty if one of the signals arrives before the end. It stays pending.
std::optional<std::string> read_answer(const Descriptor& pipe, const sigset_t& signals) {
  const Descriptor arrival(::signalfd(-1, &signals, 0));
  std::array<pollfd, 2> watched{{{.fd = pipe.get(), .events = POLLIN}, {.fd = arrival.get(), .events = POLLIN}}};
  std::string text;
  while (true) {
    if (::poll(watched.data(), watched.size(), -1) < 0 && errno == EINTR) continue;
    if (watched[1].revents != 0) return std::nullopt;
    std::array<char, 4096> chunk;
    const ssize_t size = ::read(pipe.get(), chunk.data(), chunk.size());
    if (size <= 0) return text;
    text.append(chunk.data(), size);
  }
}

bool is_ignored(int signal) {
  struct sigaction action{};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

Launcher::Launcher() {
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, a child leaves no status.
  sigemptyset(&deferred_);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (!is_ignored(signal)) sigaddset(&deferred_, signal);
  }
  ::sigprocmask(SIG_BLOCK, &deferred_, &original_mask_);
}

Launcher::~Launcher() { ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr); }

std::expected<std::string, std::string> Launcher::run(std::string_view task) const {
  const Descriptor input(::memfd_create("task", MFD_CLOEXEC));
  if (!input || !write_all(input, task)) throw Error("cannot pass on a task: {}", last_system_error());
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", last_system_error());
  const Descriptor reader(ends[0]);
  pid_t child = 0;
  {
    const Descriptor writer(ends[1]);
    child = ::fork();
    if (child < 0) throw Error("cannot start a process: {}", last_system_error());
    if (child == 0) become_child(input, writer);
  }
  std::optional<std::string> text = read_answer(reader, deferred_);
  if (!text) ::kill(child, SIGKILL);
  int status = 0;
  ::waitpid(child, &status, 0);
  if (!text) throw Cancelled();
  if (status == 0) return std::move(*text);
  return std::unexpected(WIFSIGNALED(status) ? fmt::format("its process died: {}", ::strsignal(WTERMSIG(status)))
                                             : fmt::format("its process exited with {}", WEXITSTATUS(status)));
}

}  // namespace onnxmill::bench
