#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <stop_token>
#include <string_view>

#include "support/descriptor.h"
#include "support/input_file.h"

namespace onnxmill {

/// A file that is written once, front to back, without a buffer. Every failure is a ModelError.
class OutputFile {
 public:
  /// Creates or empties the file. Long writes look at `stop` as they go.
  explicit OutputFile(std::filesystem::path path, std::stop_token stop = {});

  uint64_t position() const { return position_; }

  /// Says how large the file will be, which only makes writing it faster.
  void reserve(uint64_t size);

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  /// Whether the file system may put the range at `position` without moving its bytes through this machine's memory: by
  /// sharing blocks, or on a server. Otherwise reading and writing is faster than `copy`. Thread-safe.
  bool gains_by_copy(const FileRange& range, uint64_t position) const;
  void copy(const FileRange& range);

  /// Some file systems tell of a failure only now.
  void close();

 private:
  uint64_t copy_in_kernel(const FileRange& range);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::stop_token stop_;
  Descriptor descriptor_;
  int64_t file_system_ = 0;  ///< Its number in linux/magic.h.
  uint64_t position_ = 0;
};

}  // namespace onnxmill
