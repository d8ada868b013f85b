#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "io/file_contents.h"
#include "ir/model.h"

namespace onnxmill {

/// Gives tensors their offsets in a side file. Bytes that several of them share are written once, as tied weights and
/// views into a fused weight are in the files that they come from.
class SideFileLayout {
 public:
  /// A tensor of at least `alignment` bytes starts at a multiple of it.
  SideFileLayout(const Model& model, uint64_t alignment);

  /// The tensor must be one of the model's.
  uint64_t place(const Tensor& tensor);
  const FileContents& contents() const { return contents_; }

 private:
  /// Where a tensor's bytes are now: an offset in an input file, or else an address in memory.
  struct Source {
    const void* origin = nullptr;
    uint64_t offset = 0;
    uint64_t length = 0;

    auto operator<=>(const Source&) const = default;
  };

  /// Bytes that are written in one piece, and that one or more tensors lie in.
  struct Block {
    Source source;
    std::optional<uint64_t> offset;  ///< In the side file, once it has been placed.
  };

  static std::optional<Source> source_of(const Tensor& tensor);
  uint64_t alignment_for(uint64_t length) const;
  uint64_t append(const Tensor& tensor);

  uint64_t alignment_;
  std::vector<Block> blocks_;
  std::map<Source, size_t> block_of_;
  FileContents contents_;
};

}  // namespace onnxmill
