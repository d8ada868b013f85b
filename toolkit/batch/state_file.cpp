#include "batch/state_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "support/atomic_file.h"
#include "support/error.h"
#include "support/file_lock.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

std::string header_of(int version) { return fmt::format("onnxmill state {}\n", version); }

/// The state file cannot be its own lock, since tidying replaces it.
Descriptor lock_beside(const fs::path& path) { return lock_file(path.parent_path() / "lock"); }

/// The file is opened anew each time: another run may have replaced it, and NFS shows a file's true end only then.
void append_line(const fs::path& path, const std::string& line) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file) throw ModelError("cannot write {}: {}", path.string(), last_system_error());
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  char last = '\n';
  const bool is_torn = size > 0 && ::pread(file.get(), &last, 1, size - 1) == 1 && last != '\n';
  const std::string text =
      fmt::format("{}{}{}\n", size == 0 ? header_of(kStateVersion) : "", is_torn ? "\n" : "", line);
  if (!write_all(file, text) || ::close(file.release()) != 0)
    throw ModelError("cannot write {}: {}", path.string(), last_system_error());
}

}  // namespace

StateFile::StateFile(fs::path path, Progress& progress) : path_(std::move(path)), progress_(progress) {
  if (!path_.empty()) contents_ = read(path_);
}

StateFile::Contents StateFile::read(const fs::path& path) {
  if (!stamp_of(path)) return {};
  const std::string text = read_file(path).value_or("");
  int version = kStateVersion;
  while (version > 0 && !text.starts_with(header_of(version))) --version;
  Contents contents{.is_untidy = version != kStateVersion};
  if (version == 0) return contents;

  size_t lines = 0;
  for (size_t start = header_of(version).size(); start < text.size(); ++lines) {
    const size_t end = std::min(text.find('\n', start), text.size());
    if (auto record = decode_record(std::string_view(text).substr(start, end - start), version)) {
      std::string output = record->output;
      contents.records.insert_or_assign(std::move(output), std::move(*record));
    } else {
      contents.is_untidy = true;
    }
    start = end + 1;
  }
  contents.is_untidy |= lines > 2 * contents.records.size();
  return contents;
}

const Record* StateFile::find(const fs::path& output) const {
  const auto entry = contents_.records.find(output.native());
  return entry == contents_.records.end() ? nullptr : &entry->second;
}

void StateFile::tidy() {
  if (!contents_.is_untidy) return;
  const std::scoped_lock guard(mutex_);
  try {
    const Descriptor lock = lock_beside(path_);
    contents_ = read(path_);  // Others may have appended since.
    AtomicFile fresh(path_);
    fresh.write(header_of(kStateVersion));
    for (const auto& [output, record] : contents_.records) fresh.write(encode(record) + '\n');
    fresh.commit();
  } catch (const std::exception& error) {
    warn_once(error);
  }
}

void StateFile::append(const Record& record) {
  if (path_.empty()) return;
  try {
    const std::string line = encode(record);
    const std::scoped_lock guard(mutex_);
    const Descriptor lock = lock_beside(path_);
    append_line(path_, line);
  } catch (const std::exception& error) {
    warn_once(error);
  }
}

void StateFile::warn_once(const std::exception& error) {
  if (!has_warned_.exchange(true))
    progress_.warn(fmt::format("{}; the next run will do this work again", error.what()));
}

}  // namespace onnxmill
