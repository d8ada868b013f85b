// What the state file remembers of one output.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "batch/results.h"
#include "support/input_file.h"
#include "verify/verdict.h"

namespace onnxmill {

struct StampedFile {
  std::string name;
  FileStamp stamp;

  bool operator==(const StampedFile&) const = default;
};

/// It holds no path that depends on the working directory, or on where a machine mounts the files.
struct Record {
  std::string output;  ///< Relative to the output directory.
  uint64_t tool = 0;
  uint64_t plan = 0;
  FileStamp input;
  std::vector<StampedFile> side_files;          ///< By their paths from the input's folder.
  std::vector<StampedFile> verification_files;  ///< By their file names.
  FileStamp written;
  std::optional<FileStamp> written_side_file;
  /// 0 if the output has reached the disk. Otherwise the `cache_lifetime_of` its folder, past which it may be garbage.
  uint64_t cache_lifetime = 0;

  // For the reports of the runs that find it up to date.
  ModelFigures before;
  ModelFigures after;
  std::vector<std::string> warnings;
  std::optional<verify::Verdict> verdict;
};

inline constexpr int kStateVersion = 2;

/// One line, without its end: a checksum, then the fields, all separated by tabs.
std::string encode(const Record& record);
/// Empty if the line is damaged. The fields that an older version lacks are 0.
std::optional<Record> decode_record(std::string_view line, int version = kStateVersion);

}  // namespace onnxmill
