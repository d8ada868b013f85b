#include "support/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include "support/error.h"

namespace onnxmill {
namespace {

Descriptor open_or_create(const std::filesystem::path& path) {
  // The last holder may remove the folder between our creating it and our opening the file.
  constexpr int kAttempts = 16;
  std::error_code error;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    // For writing, as NFS demands of an exclusive lock.
    Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (file) return file;
    if (errno != ENOENT) throw ModelError("cannot create {}: {}", path.string(), last_system_error());
    std::filesystem::create_directories(path.parent_path(), error);
  }
  throw ModelError("cannot create {}: {}", path.parent_path().string(), error ? error.message() : "it keeps vanishing");
}

bool is_still_named(const Descriptor& file, const std::filesystem::path& path) {
  struct stat held{};
  struct stat named{};
  return ::fstat(file.get(), &held) == 0 && ::stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

}  // namespace

Descriptor try_lock_file(const std::filesystem::path& path) {
  Descriptor file = open_or_create(path);
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return errno == EWOULDBLOCK ? Descriptor() : std::move(file);
  return is_still_named(file, path) ? std::move(file) : Descriptor();
}

Descriptor lock_file(const std::filesystem::path& path, const std::stop_token& stop) {
  // A blocking `flock` could not be stopped.
  constexpr std::chrono::microseconds kLongestPause(50'000);
  for (std::chrono::microseconds pause(100);; pause = std::min(2 * pause, kLongestPause)) {
    if (Descriptor file = try_lock_file(path)) return file;
    throw_if_stopped(stop);
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace onnxmill
