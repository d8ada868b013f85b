#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "support/descriptor.h"

namespace onnxmill {

/// Tells one state of a file from another without reading it.
struct FileStamp {
  uint64_t size = 0;
  int64_t modified_ns = 0;
  uint64_t inode = 0;
  /// Unlike the other time, no program can set it back, as `cp -p` and `tar` do. But `chmod` and `ln` move it too.
  int64_t changed_ns = 0;

  bool operator==(const FileStamp&) const = default;
  /// Equal, but for `changed_ns`.
  bool resembles(const FileStamp& other) const {
    return size == other.size && modified_ns == other.modified_ns && inode == other.inode;
  }
};

/// Follows symlinks. Empty unless `path` leads to a regular file.
std::optional<FileStamp> stamp_of(const std::filesystem::path& path);

class InputFile;

/// Bounds the descriptors that input files hold, by closing the least recently used. Thread-safe.
class DescriptorCache {
 public:
  explicit DescriptorCache(size_t capacity = 64) : capacity_(capacity) {}

 private:
  friend class InputFile;

  std::shared_ptr<const Descriptor> find(const InputFile* file);
  void insert(const InputFile* file, std::shared_ptr<const Descriptor> descriptor);
  void forget(const InputFile* file);

  size_t capacity_;
  std::mutex mutex_;
  std::list<std::pair<const InputFile*, std::shared_ptr<const Descriptor>>> recent_first_;
};

/// A regular file, as it was when opened. Thread-safe. Every failure is a ModelError.
///
/// It is read with `pread` and never mapped: a mapped file that shrinks would end the whole process with SIGBUS.
class InputFile {
 public:
  InputFile(std::filesystem::path path, std::shared_ptr<DescriptorCache> cache);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  const FileStamp& stamp() const { return stamp_; }
  uint64_t size() const { return stamp_.size; }

  /// Fills all of `out`.
  void read(uint64_t offset, std::span<std::byte> out) const;

  /// Throws unless the path still leads to the file as it was opened.
  void check_unchanged() const;

  /// Open for as long as the caller holds it.
  std::shared_ptr<const Descriptor> descriptor() const;

 private:
  void check_unchanged(const struct stat& status) const;

  std::filesystem::path path_;
  std::shared_ptr<DescriptorCache> cache_;
  FileStamp stamp_;
  uint64_t links_ = 0;
};

struct FileRange {
  std::shared_ptr<const InputFile> file;
  uint64_t offset = 0;
  uint64_t length = 0;

  bool operator==(const FileRange&) const = default;
};

}  // namespace onnxmill
