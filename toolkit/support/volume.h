// What the file system underneath a path is like. Where a directory does not exist yet, its nearest ancestor counts.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace onnxmill {

/// A rename cannot cross from one mount to another, even if both show the same file system.
struct Mount {
  uint64_t device = 0;
  uint64_t id = 0;

  bool operator==(const Mount&) const = default;
};

Mount mount_of(std::filesystem::path directory);

/// A number other than 0 that changes when the machine starts again, or the directory's volume is mounted again. While
/// it stays the same, what was written there reads back the same, whether or not it has reached the disk.
uint64_t cache_lifetime_of(const std::filesystem::path& directory);

/// Waits until the file's contents, or the directory's entries, have reached the disk. Throws ModelError.
void sync_to_disk(const std::filesystem::path& path);

/// Whether two names that differ only in letter case mean the same entry of `directory`.
bool are_one_name(std::filesystem::path directory, const std::filesystem::path& a, const std::filesystem::path& b);

/// `path` and, if it is a symlink, every path that it leads through. The last need not exist. A loop is cut short.
std::vector<std::filesystem::path> symlink_chain(const std::filesystem::path& path);

}  // namespace onnxmill
