#include "support/whole_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "support/descriptor.h"
#include "support/error.h"
#include "support/staging.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

bool try_write(const fs::path& path, std::string_view text) {
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return false;
  while (!text.empty()) {
    const ssize_t written = ::write(file.get(), text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(static_cast<size_t>(written));
  }
  return ::close(file.release()) == 0;
}

}  // namespace

std::optional<std::string> read_file(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 16384> block{};
  while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) text.append(block.data(), static_cast<size_t>(count));
  }
  return text;
}

void write_file(const fs::path& path, std::string_view text) {
  if (!try_write(path, text)) throw ModelError("cannot write {}: {}", path.string(), last_system_error());
}

void write_atomically(const fs::path& path, std::string_view text) {
  std::error_code ignored;  // Whatever is wrong shows when the file is written.
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    write_file(path, text);
    return;
  }
  fs::create_directories(path.parent_path(), ignored);
  const fs::path temporary = path.parent_path() / fmt::format("{}.{:08x}.tmp", kOwnFilePrefix, std::random_device()());
  if (try_write(temporary, text) && std::rename(temporary.c_str(), path.c_str()) == 0) return;
  const std::string cause = last_system_error();
  ::unlink(temporary.c_str());
  throw ModelError("cannot write {}: {}", path.string(), cause);
}

}  // namespace onnxmill
