#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <stop_token>
#include <string_view>

#include "support/descriptor.h"
#include "support/input_file.h"

namespace onnxmill {

/// A file that is written once, front to back. Every failure is a ModelError.
class OutputFile {
 public:
  /// Creates or empties the file. Long copies look at `stop` as they go.
  explicit OutputFile(std::filesystem::path path, std::stop_token stop = {});

  uint64_t position() const { return position_; }

  /// Says how large the file will be, which only makes writing it faster.
  void reserve(uint64_t size);

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void write_zeros(uint64_t count);

  /// Moves the bytes inside the kernel where the file systems allow it.
  void copy(const FileRange& range);

  /// Completes the file. Without this call its tail is lost.
  void close();

 private:
  /// Counts `size` more bytes of the buffer as pending, and gives them to be filled.
  std::span<std::byte> extend(uint64_t size);
  void flush();
  void write_through(std::span<const std::byte> bytes);
  uint64_t copy_in_kernel(const FileRange& range);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::stop_token stop_;
  Descriptor descriptor_;
  std::unique_ptr<std::byte[]> buffer_;
  uint64_t pending_ = 0;
  uint64_t position_ = 0;
};

}  // namespace onnxmill
