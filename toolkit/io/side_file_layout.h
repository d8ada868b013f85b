#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "ir/model.h"
#include "support/output_file.h"

namespace onnxmill {

/// Streams the tensor's bytes, whether they lie in memory, lie in a file, or have yet to be computed.
void write_tensor(const Tensor& tensor, OutputFile& file);

/// Gives tensors their offsets in a side file. Bytes that several of them share are written once, as tied weights and
/// views into a fused weight are in the files that they come from.
class SideFileLayout {
 public:
  /// A tensor of at least `alignment` bytes starts at a multiple of it.
  SideFileLayout(const Model& model, uint64_t alignment);

  /// The tensor must be one of the model's.
  uint64_t place(const Tensor& tensor);
  uint64_t size() const { return size_; }
  void write(OutputFile file) const;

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
  uint64_t append(Tensor tensor);

  uint64_t alignment_;
  std::vector<Block> blocks_;
  std::map<Source, size_t> block_of_;
  std::vector<std::pair<uint64_t, Tensor>> contents_;
  uint64_t size_ = 0;
};

}  // namespace onnxmill
