#include <cstdio>
#include <cstdlib>

#include "cli/onnxmill.h"

int main(int argc, char** argv) {
  const int status = onnxmill::onnxmill_main(argc, argv, onnxmill::builtin_passes());
#ifdef ONNXMILL_CHECKS_LEAKS  // Which happens in an exit handler.
  return status;
#else
  // All files are closed by now. Taking the libraries' tables apart would only cost time.
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(status);
#endif
}
