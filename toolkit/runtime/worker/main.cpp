// The worker: serves requests on the socket that is its standard input. Its argument is the library of ONNX Runtime.
#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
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

[[noreturn]] void serve(const char* library) {
  // A crash is an answer like any other, and its core file would be as large as the model.
  const rlimit no_core_files{};
  ::setrlimit(RLIMIT_CORE, &no_core_files);
  // Memory that one result frees serves the next, instead of going back to the system to be zeroed page by page.
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, INT_MAX);
  Runtime runtime(library);
  std::thread(exit_with_the_tool).detach();

  const Channel channel(STDIN_FILENO);
  channel.send({.words = {std::string(kGreeting), runtime.version()}});
  while (true) channel.send(runtime.answer(channel.receive()));
}

}  // namespace
}  // namespace onnxmill::runtime

int main(int count, char** arguments) {
  if (count != 2 || !onnxmill::runtime::is_socket(STDIN_FILENO)) {
    std::fputs("This program is started by onnxmill. To compare two models, run `onnxmill verify A B`.\n", stderr);
    return 2;
  }
  try {
    onnxmill::runtime::serve(arguments[1]);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return EXIT_FAILURE;
  }
}
