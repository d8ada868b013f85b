#include "support/output_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "support/error.h"

namespace onnxmill {
namespace {

constexpr uint64_t kBlockBytes = 4096;
constexpr uint64_t kBufferBytes = 512 << 10;
constexpr uint64_t kReservedMinimum = 4 << 20;
/// How much is moved between two looks at the stop token.
constexpr uint64_t kStepBytes = 32 << 20;

}  // namespace

OutputFile::OutputFile(std::filesystem::path path, std::stop_token stop)
    : path_(std::move(path)),
      stop_(std::move(stop)),
      descriptor_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (!descriptor_) fail();
  if (struct statfs system{}; ::fstatfs(descriptor_.get(), &system) == 0) file_system_ = system.f_type;
}

void OutputFile::fail() const { throw ModelError("cannot write {}: {}", path_.string(), last_system_error()); }

// It saves ext4 its bookkeeping for each block. File systems that share or compress blocks would lose by it.
void OutputFile::reserve(uint64_t size) {
  if (size < kReservedMinimum || file_system_ != EXT4_SUPER_MAGIC) return;
  // The writes will tell of any fault.
  ::fallocate(descriptor_.get(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size));
}

void OutputFile::write(std::span<const std::byte> bytes) {
  position_ += bytes.size();
  while (!bytes.empty()) {
    throw_if_stopped(stop_);
    const ssize_t count = ::write(descriptor_.get(), bytes.data(), std::min<uint64_t>(bytes.size(), kStepBytes));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail();
    bytes = bytes.subspan(count);
  }
}

bool OutputFile::gains_by_copy(const FileRange& range, uint64_t position) const {
  if (file_system_ == EXT4_SUPER_MAGIC || file_system_ == TMPFS_MAGIC) return false;
  return file_system_ == NFS_SUPER_MAGIC || (range.offset % kBlockBytes == 0 && position % kBlockBytes == 0);
}

void OutputFile::copy(const FileRange& range) {
  uint64_t done = copy_in_kernel(range);
  position_ += done;
  for (std::vector<std::byte> buffer; done < range.length; done += buffer.size()) {
    buffer.resize(std::min(range.length - done, kBufferBytes));
    range.file->read(range.offset + done, buffer);
    write(buffer);
  }
}

// Stops at the first failure of any kind: plain reads and writes then either succeed or tell which file is at fault.
uint64_t OutputFile::copy_in_kernel(const FileRange& range) {
  const auto source = range.file->descriptor();
  uint64_t done = 0;
  while (done < range.length) {
    throw_if_stopped(stop_);
    auto offset = static_cast<off_t>(range.offset + done);
    const uint64_t step = std::min(range.length - done, kStepBytes);
    const ssize_t count = ::copy_file_range(source->get(), &offset, descriptor_.get(), nullptr, step, 0);
    if (count <= 0) break;
    done += count;
  }
  return done;
}

void OutputFile::close() {
  if (::close(descriptor_.release()) != 0) fail();
}

}  // namespace onnxmill
