#include "support/output_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "support/error.h"

namespace onnxmill {
namespace {

constexpr uint64_t kBufferBytes = 256 << 10;
/// Below this, flushing the buffer and a system call of its own cost a range more than passing through memory does.
constexpr uint64_t kUnbufferedMinimum = 64 << 10;
constexpr uint64_t kReservedMinimum = 4 << 20;
/// How much is moved between two looks at the stop token.
constexpr uint64_t kStepBytes = 32 << 20;

}  // namespace

OutputFile::OutputFile(std::filesystem::path path, std::stop_token stop)
    : path_(std::move(path)),
      stop_(std::move(stop)),
      descriptor_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)),
      buffer_(std::make_unique_for_overwrite<std::byte[]>(kBufferBytes)) {
  if (!descriptor_) fail();
}

void OutputFile::fail() const { throw ModelError("cannot write {}: {}", path_.string(), last_system_error()); }

// It saves ext4 its bookkeeping for each block. File systems that share or compress blocks would lose by it.
void OutputFile::reserve(uint64_t size) {
  struct statfs system{};
  if (size < kReservedMinimum || ::fstatfs(descriptor_.get(), &system) != 0 || system.f_type != EXT4_SUPER_MAGIC)
    return;
  ::fallocate(descriptor_.get(), FALLOC_FL_KEEP_SIZE, 0,
              static_cast<off_t>(size));  // The writes will tell of any fault.
}

void OutputFile::write(std::span<const std::byte> bytes) {
  position_ += bytes.size();
  if (bytes.size() >= kUnbufferedMinimum) {
    flush();
    write_through(bytes);
  } else {
    std::ranges::copy(bytes, extend(bytes.size()).data());
  }
}

void OutputFile::write_zeros(uint64_t count) {
  position_ += count;
  while (count > 0) {
    const uint64_t step = std::min(count, kBufferBytes);
    std::ranges::fill(extend(step), std::byte{});
    count -= step;
  }
}

void OutputFile::copy(const FileRange& range) {
  position_ += range.length;
  uint64_t done = range.length >= kUnbufferedMinimum ? copy_in_kernel(range) : 0;
  while (done < range.length) {
    const uint64_t step = std::min(range.length - done, kBufferBytes);
    range.file->read(range.offset + done, extend(step));
    done += step;
  }
}

// Stops at the first failure of any kind: plain reads and writes then either succeed or tell which file is at fault.
uint64_t OutputFile::copy_in_kernel(const FileRange& range) {
  flush();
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

std::span<std::byte> OutputFile::extend(uint64_t size) {
  if (pending_ + size > kBufferBytes) flush();
  pending_ += size;
  return std::span(buffer_.get(), pending_).last(size);
}

void OutputFile::flush() {
  write_through({buffer_.get(), pending_});
  pending_ = 0;
}

void OutputFile::write_through(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    throw_if_stopped(stop_);
    const ssize_t count = ::write(descriptor_.get(), bytes.data(), std::min<uint64_t>(bytes.size(), kStepBytes));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail();
    bytes = bytes.subspan(count);
  }
}

void OutputFile::close() {
  flush();
  if (::close(descriptor_.release()) != 0) fail();
}

}  // namespace onnxmill
