// The verification worker: serves requests on the socket that is its standard input.
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "runtime/protocol.h"
#include "runtime/worker/runtime.h"

namespace onnxmill::runtime {
namespace {

bool is_socket(int descriptor) {
  struct stat status{};
  return ::fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode);
}

/// However the tool ends, its end of the socket closes, and this notices even while a model runs for ever.
[[noreturn]] void exit_with_the_tool() {
  pollfd watch{.fd = STDIN_FILENO, .events = POLLRDHUP, .revents = 0};
  while (::poll(&watch, 1, -1) <= 0) {
  }
  std::_Exit(EXIT_SUCCESS);
}

[[noreturn]] void serve() {
  // A crash is an answer like any other, and its core file would be as large as the model.
  const rlimit no_core_files{};
  ::setrlimit(RLIMIT_CORE, &no_core_files);
  std::thread(exit_with_the_tool).detach();

  Runtime runtime;
  const Channel channel(STDIN_FILENO);
  channel.send({.words = {std::string(kGreeting)}});
  while (true) channel.send(runtime.answer(channel.receive()));
}

}  // namespace
}  // namespace onnxmill::runtime

int main() {
  if (!onnxmill::runtime::is_socket(STDIN_FILENO)) {
    std::fputs("This program is started by onnxmill. To compare two models, run `onnxmill verify A B`.\n", stderr);
    return 2;
  }
  try {
    onnxmill::runtime::serve();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return EXIT_FAILURE;
  }
}
