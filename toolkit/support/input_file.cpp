#include "support/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "support/error.h"

namespace onnxmill {
namespace {

int64_t in_nanoseconds(const timespec& time) { return (time.tv_sec * int64_t{1'000'000'000}) + time.tv_nsec; }

FileStamp stamp_from(const struct stat& status) {
  return {.size = static_cast<uint64_t>(status.st_size),
          .modified_ns = in_nanoseconds(status.st_mtim),
          .inode = status.st_ino,
          .changed_ns = in_nanoseconds(status.st_ctim)};
}

std::pair<std::shared_ptr<const Descriptor>, struct stat> open_regular(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!descriptor || ::fstat(descriptor.get(), &status) != 0) {
    throw ModelError("cannot open {}: {}", path.string(), last_system_error());
  }
  if (!S_ISREG(status.st_mode)) throw ModelError("{} is not a regular file", path.string());
  return {std::make_shared<const Descriptor>(std::move(descriptor)), status};
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return stamp_from(status);
}

std::shared_ptr<const Descriptor> DescriptorCache::find(const InputFile* file) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(recent_first_, file, [](const auto& entry) { return entry.first; });
  if (found == recent_first_.end()) return nullptr;
  recent_first_.splice(recent_first_.begin(), recent_first_, found);
  return found->second;
}

void DescriptorCache::insert(const InputFile* file, std::shared_ptr<const Descriptor> descriptor) {
  const std::scoped_lock lock(mutex_);
  recent_first_.emplace_front(file, std::move(descriptor));
  if (recent_first_.size() > capacity_) recent_first_.pop_back();
}

void DescriptorCache::forget(const InputFile* file) {
  const std::scoped_lock lock(mutex_);
  recent_first_.remove_if([&](const auto& entry) { return entry.first == file; });
}

InputFile::InputFile(std::filesystem::path path, std::shared_ptr<DescriptorCache> cache)
    : path_(std::move(path)), cache_(std::move(cache)) {
  auto [opened, status] = open_regular(path_);
  stamp_ = stamp_from(status);
  links_ = status.st_nlink;
  cache_->insert(this, std::move(opened));
}

InputFile::~InputFile() { cache_->forget(this); }

void InputFile::check_unchanged() const {
  struct stat status{};
  if (::stat(path_.c_str(), &status) != 0) throw ModelError("{} vanished while it was being read", path_.string());
  check_unchanged(status);
}

void InputFile::check_unchanged(const struct stat& status) const {
  const FileStamp now = stamp_from(status);
  // A file with several names may have gained one and lost another, as in a store that other builds link from.
  const bool was_only_linked = (status.st_nlink != links_ || links_ > 1) && now.resembles(stamp_);
  if (now != stamp_ && !was_only_linked)
    throw ModelError("{} changed while it was being read; run again", path_.string());
}

std::shared_ptr<const Descriptor> InputFile::descriptor() const {
  if (auto cached = cache_->find(this)) return cached;
  auto [opened, status] = open_regular(path_);
  check_unchanged(status);
  cache_->insert(this, opened);
  return opened;
}

void InputFile::read(uint64_t offset, std::span<std::byte> out) const {
  const auto source = descriptor();
  while (!out.empty()) {
    const ssize_t count = ::pread(source->get(), out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw ModelError("cannot read {}: {}", path_.string(), last_system_error());
    if (count == 0) throw ModelError("{} shrank while it was being read", path_.string());
    out = out.subspan(count);
    offset += count;
  }
}

}  // namespace onnxmill
