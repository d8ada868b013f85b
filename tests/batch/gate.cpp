// Preloaded into the tool, this holds a thread just before a chosen call, so that a test can act at that very moment.
//
// GATE_CALL is "rename" or "mkdir". The thread sends the path that it is about to create down the socket GATE_SOCKET,
// and waits for a byte or for the socket's end. With GATE_MEMORY, an allocation of more bytes than that fails.

#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace {

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

long number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : std::strtol(text, nullptr, 10);
}

void wait_at(const char* call, const char* path) {
  const char* chosen = std::getenv("GATE_CALL");
  if (chosen == nullptr || std::strcmp(chosen, call) != 0) return;
  const auto socket = static_cast<int>(number_in("GATE_SOCKET"));
  char byte = 0;
  if (::send(socket, path, std::strlen(path), MSG_NOSIGNAL) > 0) ::recv(socket, &byte, 1, 0);
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" int rename(const char* from, const char* to) noexcept {
  wait_at("rename", to);
  return next<int(const char*, const char*)>("rename")(from, to);
}

extern "C" int mkdir(const char* path, mode_t mode) noexcept {
  if (std::strstr(path, ".onnxmill-") != nullptr) wait_at("mkdir", path);  // Only for a staging folder.
  return next<int(const char*, mode_t)>("mkdir")(path, mode);
}

void* operator new(size_t size) {
  static const auto limit = static_cast<size_t>(number_in("GATE_MEMORY"));
  static auto* const allocate = next<void*(size_t)>("_Znwm");
  if (limit > 0 && size > limit) throw std::bad_alloc();
  return allocate(size);
}
