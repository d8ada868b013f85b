#include "support/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "support/error.h"
#include "support/input_file.h"
#include "support/staging.h"
#include "support/volume.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const struct stat& a, const struct stat& b) { return a.st_dev == b.st_dev && a.st_ino == b.st_ino; }

/// Opening such a file anew would write from its start, where the stream's own text then lands on top.
std::optional<int> standard_stream_at(const fs::path& path) {
  struct stat named{};
  if (::stat(path.c_str(), &named) != 0 || S_ISCHR(named.st_mode)) return std::nullopt;
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat held{};
    if (::fstat(stream, &held) == 0 && is_same_file(held, named)) return stream;
  }
  return std::nullopt;
}

}  // namespace

std::optional<fs::path> AtomicFile::replaced_by(const fs::path& path) {
  const fs::path target = symlink_chain(path).back();
  struct stat reached{};
  if (::stat(path.c_str(), &reached) != 0) return errno == ELOOP ? std::nullopt : std::optional(target);
  // A link in /proc may lead to a file that has no name.
  struct stat named{};
  const bool has_name = ::lstat(target.c_str(), &named) == 0 && is_same_file(named, reached);
  return has_name && S_ISREG(reached.st_mode) && !standard_stream_at(path) ? std::optional(target) : std::nullopt;
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  if (const auto target = replaced_by(path_)) {
    target_ = *target;
    std::error_code error;
    if (target_.has_parent_path()) fs::create_directories(target_.parent_path(), error);
    if (error) throw ModelError("cannot write {}: {}", path_.string(), error.message());
    temporary_ = target_.parent_path() / fmt::format("{}.{:08x}.tmp", kOwnFilePrefix, std::random_device()());
    descriptor_ = Descriptor(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  } else if (const auto stream = standard_stream_at(path_)) {
    descriptor_ = Descriptor(::fcntl(*stream, F_DUPFD_CLOEXEC, 0));
  } else {
    descriptor_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  }
  if (!descriptor_) fail();
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view text) {
  constexpr size_t kFlushBytes = 64 << 10;
  pending_ += text;
  if (pending_.size() >= kFlushBytes) flush();
}

void AtomicFile::commit() {
  flush();
  if (::close(descriptor_.release()) != 0) fail();
  if (!temporary_.empty() && stamp_of(target_))
    sync_to_disk(temporary_);  // Or a power failure could cost both versions.
  if (!temporary_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void AtomicFile::flush() {
  if (!write_all(descriptor_, pending_)) fail();
  pending_.clear();
}

void AtomicFile::fail() const { throw ModelError("cannot write {}: {}", path_.string(), last_system_error()); }

}  // namespace onnxmill
