#pragma once

#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/tensor.h"
#include "support/input_file.h"

namespace onnxmill {

/// What a file is to hold, front to back. Nothing is read or computed until it is written.
class FileContents {
 public:
  /// The bytes must outlive `write`.
  void add(std::string_view bytes);
  void add(const Tensor& tensor);
  void add(FileRange range);
  void add_zeros(uint64_t count);

  uint64_t size() const { return size_; }

  /// Other threads read and compute what comes next while one writes. Throws ModelError and Cancelled.
  void write(const std::filesystem::path& path, const std::stop_token& stop) const;

 private:
  class Writer;

  struct Part {
    uint64_t start;
    uint64_t end;
    std::variant<std::monostate, std::string_view, FileRange, Tensor> source;  ///< Nothing for zeros.
  };

  void add_part(uint64_t length, decltype(Part::source) source);

  std::vector<Part> parts_;
  uint64_t size_ = 0;
};

}  // namespace onnxmill
