#include "support/staging.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <ranges>
#include <string>
#include <system_error>
#include <vector>

#include "support/error.h"
#include "support/file_lock.h"
#include "support/hash.h"
#include "support/volume.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLock = ".onnxmill-lock";
constexpr std::string_view kJournal = ".onnxmill-journal";
constexpr std::string_view kScratch = ".onnxmill-scratch";
constexpr std::string_view kOldFile = ".onnxmill-old";
constexpr std::string_view kOldCompanion = ".onnxmill-old-companion";

bool is_taken(const fs::path& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

void move(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0)
    throw ModelError("cannot move {} to {}: {}", from.string(), to.string(), last_system_error());
}

void move_if_present(const fs::path& from, const fs::path& to) {
  if (is_taken(from)) move(from, to);
}

/// Only files and symlinks are replaced.
void refuse_special(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (!fs::is_directory(status) && !fs::is_other(status)) return;
  throw ModelError("cannot write {}: {} has that name; move it away", path.string(),
                   fs::is_directory(status) ? "a directory" : "a pipe or a device");
}

void make_directories(const fs::path& path) {
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (error) throw ModelError("cannot create {}: {}", path.string(), error.message());
}

/// The commit of a pair, noted before its first rename.
struct Journal {
  static constexpr std::string_view kVersion = "1";

  fs::path output;
  fs::path companion;
  bool has_new_companion = false;

  void write(const fs::path& folder) const {
    write_file(folder / kJournal, fmt::format("{1}{0}{2}{0}{3}{0}{4:d}", '\0', kVersion, output.string(),
                                              companion.string(), has_new_companion));
  }

  /// Empty unless it was written to its end.
  static std::optional<Journal> read(const fs::path& folder) {
    const std::string text = read_file(folder / kJournal).value_or("");
    std::vector<std::string_view> fields;
    for (const auto field : std::views::split(text, '\0')) fields.emplace_back(field);
    if (fields.size() != 4 || fields[0] != kVersion || fields[3].empty()) return std::nullopt;
    return Journal{fields[1], fields[2], fields[3] == "1"};
  }
};

/// Runs that name an output from different roots have different staging folders, and this makes them take turns all the
/// same. Otherwise the file of one could end up with the companion of the other.
class PairLock {
 public:
  static fs::path path_for(const fs::path& file) {
    return file.parent_path() / fmt::format("{}-{:016x}", kLock, Hasher().add(file.filename().native()).digest());
  }

  explicit PairLock(const fs::path& file) : path_(path_for(file)), lock_(lock_file(path_)) {}
  PairLock(const PairLock&) = delete;
  PairLock& operator=(const PairLock&) = delete;
  ~PairLock() { ::unlink(path_.c_str()); }

 private:
  fs::path path_;
  Descriptor lock_;
};

/// Takes the steps of a commit backwards, so it may itself be cut short and begun again.
void undo(const Journal& journal, const fs::path& root, const fs::path& folder) {
  // The file leaves first and arrives last, so if it is there, the commit had not begun or had ended.
  if (is_taken(root / journal.output)) return;
  const fs::path companion = root / journal.companion;
  const fs::path staged_companion = folder / companion.filename();
  make_directories(companion.parent_path());
  if (journal.has_new_companion && !is_taken(staged_companion)) move_if_present(companion, staged_companion);
  move_if_present(folder / kOldCompanion, companion);
  move_if_present(folder / kOldFile, root / journal.output);
}

/// Leaves nothing but the lock, which the caller holds.
void clear(const fs::path& root, const fs::path& folder) {
  if (const auto journal = Journal::read(folder)) {
    // Undoing must work on a full disk, so it takes the lock only if that needs no new file.
    std::optional<PairLock> lock;
    if (is_taken(PairLock::path_for(root / journal->output))) lock.emplace(root / journal->output);
    undo(*journal, root, folder);
  }
  ::unlink((folder / kJournal).c_str());
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();) {
    if (entry->path().filename() != kLock) fs::remove_all(entry->path(), error);
    if (!error) entry.increment(error);
  }
  if (error) throw ModelError("cannot empty {}: {}", folder.string(), error.message());
}

void release(const fs::path& folder, Descriptor lock) {
  ::unlink((folder / kLock).c_str());
  lock = Descriptor();      // NFS keeps a deleted file in its folder for as long as it is open.
  ::rmdir(folder.c_str());  // Fails if the next writer has moved in already.
}

}  // namespace

StagingArea::~StagingArea() {
  for (const fs::path& folder : idle_) {
    try {
      recover(folder);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the folder stays, for the next run to recover.
    }
  }
}

fs::path StagingArea::folder_for(const fs::path& output) const {
  const std::string name = fmt::format("{}-{:016x}", kOwnFilePrefix, Hasher().add(output.native()).digest());
  const fs::path directory = (root_ / output).parent_path();
  return (mount_of(directory) == mount_of(folder_) ? folder_ : directory) / name;
}

void StagingArea::recover(const fs::path& staging_folder) const {
  if (Descriptor lock = try_lock_file(staging_folder / kLock)) {
    clear(root_, staging_folder);
    release(staging_folder, std::move(lock));
  }
}

bool StagingArea::holds(const fs::path& staging_folder) const {
  return folder_ / staging_folder.filename() == staging_folder;
}

Descriptor StagingArea::acquire(const fs::path& staging_folder, const std::stop_token& stop) {
  if (Descriptor lock = reuse_idle_as(staging_folder)) return lock;
  try {
    Descriptor lock = lock_file(staging_folder / kLock, stop);
    clear(root_, staging_folder);
    return lock;
  } catch (const ModelError&) {
    ::rmdir(staging_folder.c_str());  // The disk may have had room for the folder, and none for its lock.
    throw;
  }
}

Descriptor StagingArea::reuse_idle_as(const fs::path& staging_folder) {
  std::unique_lock guard(mutex_);
  if (idle_.empty() || !holds(staging_folder)) return {};
  const fs::path idle = std::move(idle_.back());
  idle_.pop_back();
  guard.unlock();

  // Another run may have used it since.
  Descriptor lock = try_lock_file(idle / kLock);
  if (!lock) return {};
  clear(root_, idle);
  // This fails if the output has a folder already, as that holds a lock file.
  if (std::rename(idle.c_str(), staging_folder.c_str()) == 0) return lock;
  release(idle, std::move(lock));
  return {};
}

void StagingArea::give_back(const fs::path& staging_folder, Descriptor lock) {
  if (!holds(staging_folder)) {
    release(staging_folder, std::move(lock));
    return;
  }
  lock = Descriptor();
  const std::scoped_lock guard(mutex_);
  idle_.push_back(staging_folder);
}

StagedOutput::StagedOutput(StagingArea& area, fs::path output, fs::path companion, const std::stop_token& stop)
    : area_(area),
      output_(std::move(output)),
      companion_(std::move(companion)),
      folder_(area.folder_for(output_)),
      lock_(area.acquire(folder_, stop)) {}

StagedOutput::~StagedOutput() {
  try {
    if (!is_empty_) clear(area_.root_, folder_);
    area_.give_back(folder_, std::move(lock_));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the folder stays, for the next run to recover.
  }
}

fs::path StagedOutput::make_scratch() {
  has_scratch_ = true;
  make_directories(folder_ / kScratch);
  return folder_ / kScratch;
}

Durability StagedOutput::commit() {
  const fs::path file = area_.root_ / output_;
  const fs::path companion = area_.root_ / companion_;
  const fs::path staged_companion = folder_ / companion_.filename();
  refuse_special(file);
  make_directories(file.parent_path());

  const bool has_new_companion = !companion_.empty() && is_taken(staged_companion);
  const bool has_old_companion = !companion_.empty() && is_taken(companion) && is_taken(file);
  const bool moves_pair = has_new_companion || has_old_companion;
  // A power failure can keep a rename and lose the data behind it, which matters only if it costs an earlier output.
  const bool replaces = is_taken(file);
  const auto protect = [&](const fs::path& written) { replaces ? sync_to_disk(written) : void(); };
  protect(path());
  if (moves_pair) {
    refuse_special(companion);
    Journal{output_, companion_, has_new_companion}.write(folder_);
    if (has_new_companion) protect(staged_companion);
    protect(folder_ / kJournal);
    protect(folder_);
    const PairLock lock(file);
    move_if_present(file, folder_ / kOldFile);
    move_if_present(companion, folder_ / kOldCompanion);
    if (has_new_companion) move(staged_companion, companion);
    move(path(), file);
    protect(file.parent_path());  // Before the old pair is deleted.
    ::unlink((folder_ / kJournal).c_str());
  } else {
    move(path(), file);
  }
  is_empty_ = !moves_pair && !has_scratch_;
  return replaces ? Durability::OnDisk : Durability::Cached;
}

}  // namespace onnxmill
