#include "cli/program.h"

#include <fcntl.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstdio>
#include <new>

#include "cli/arguments.h"
#include "report/terminal.h"
#include "support/text.h"
#include "support/yaml.h"

namespace onnxmill {
namespace {

/// A closed stream's number would go to the next file that is opened, and our messages into that file. Writing to its
/// stand-in fails just as before.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

/// A pipe without a reader, or a file that passes `ulimit -f`, is then a failed write and not the end of all work.
void block_write_signals() {
  sigset_t signals{};
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGPIPE);
  ::sigaddset(&signals, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

int run_program(const Program& program, std::span<char* const> arguments) {
  // Patterns and letter case then go by the characters of UTF-8, whatever locale the user has.
  static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));
  occupy_closed_streams();
  block_write_signals();
  const Terminal err = Terminal::err();
  try {
    const auto command = parse_arguments(program, arguments);
    const int status = command ? command->run() : kExitSuccess;
    if (status == kExitSuccess && std::ferror(stdout) != 0) throw Error("cannot write to standard output");
    return status;
  } catch (const YamlError& error) {
    err.write(printable(error.what()) + '\n');  // Editors look for the position at the start of the line.
    return kExitUsage;
  } catch (const UsageError& error) {
    err.write(err.error_line(error.what()));
    return kExitUsage;
  } catch (const std::bad_alloc&) {
    err.write(err.error_line("out of memory"));
    return kExitModelFailed;
  } catch (const std::exception& error) {
    err.write(err.error_line(error.what()));
    return kExitModelFailed;
  }
}

}  // namespace onnxmill
