#include "support/volume.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "support/error.h"
#include "support/hash.h"
#include "support/staging.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

/// Asks for an ID that no later mount gets again. Linux before 6.8 gives the plain one instead.
constexpr unsigned kUniqueMountId = 0x4000;

bool has_entry(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

}  // namespace

Mount mount_of(fs::path directory) {
  struct statx status{};
  while (::statx(AT_FDCWD, (directory / ".").c_str(), 0, STATX_MNT_ID | kUniqueMountId, &status) != 0 &&
         directory.has_relative_path()) {
    directory = directory.parent_path();
  }
  return {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_mnt_id};
}

uint64_t cache_lifetime_of(const fs::path& directory) {
  static const std::string kBoot = read_file("/proc/sys/kernel/random/boot_id").value_or("");
  const Mount mount = mount_of(directory);
  return Hasher().add(kBoot).add(mount.device).add(mount.id).digest() | 1U;
}

void sync_to_disk(const fs::path& path) {
  const Descriptor file(::open(path.empty() ? "." : path.c_str(), O_RDONLY | O_CLOEXEC));
  // Some file systems have no way to sync, and a folder may be writable without being readable.
  const bool is_done = (file && ::fsync(file.get()) == 0) || errno == EINVAL || errno == ENOTSUP || errno == EACCES;
  if (!is_done) throw ModelError("cannot write {}: {}", path.string(), last_system_error());
}

bool are_one_name(fs::path directory, const fs::path& a, const fs::path& b) {
  const bool has_a = has_entry(directory / a);
  if (has_a != has_entry(directory / b)) return false;
  std::error_code error;
  if (has_a) {
    int listed = 0;
    for (fs::directory_iterator entry(directory / ".", error); !error && entry != end(entry); entry.increment(error)) {
      listed += static_cast<int>(entry->path().filename() == a || entry->path().filename() == b);
    }
    return !error && listed < 2;
  }
  // No call tells on every kind of volume, so this tries it out.
  while (!has_entry(directory / ".") && directory.has_relative_path()) directory = directory.parent_path();
  std::string trial = directory / fmt::format("{}.XXXXXX", kOwnFilePrefix);
  if (::mkdtemp(trial.data()) == nullptr) return false;
  const bool are_one = fs::create_directory(trial / a, error) && has_entry(trial / b);
  fs::remove_all(trial, error);
  return are_one;
}

std::vector<std::filesystem::path> symlink_chain(const std::filesystem::path& path) {
  constexpr size_t kMostLinks = 40;  // Linux follows no more.
  std::vector chain{path};
  while (chain.size() <= kMostLinks) {
    std::error_code not_a_link;
    const std::filesystem::path target = std::filesystem::read_symlink(chain.back(), not_a_link);
    if (not_a_link) break;
    chain.push_back(chain.back().parent_path() / target);
  }
  return chain;
}

}  // namespace onnxmill
