// Going through a tensor in pieces that stay in the cache, so that a weight is never in memory whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "ir/tensor.h"

namespace onnxmill {

/// A tensor's bytes as consecutive pieces of whole elements, each produced when it is asked for. Thread-safe. Where
/// the cuts fall depends on the tensor alone.
class Pieces {
 public:
  explicit Pieces(const Tensor& tensor)
      : read_(tensor.open()), total_(tensor.byte_size()), step_(tensor.piece_size()) {}

  size_t size() const { return (total_ + step_ - 1) / step_; }
  uint64_t offset(size_t index) const { return index * step_; }
  Bytes operator[](size_t index) const;

 private:
  Tensor::Reader read_;
  uint64_t total_;
  uint64_t step_;
};

/// How many pieces of this size to produce at once.
size_t pieces_in_flight(uint64_t piece_size);

/// Produces the pieces in parallel, and hands them to `consume` one at a time and in order.
void stream_pieces(const Tensor& tensor, const std::function<void(const Bytes&)>& consume);

/// Like `Tensor::quick_hash`, but over all elements.
uint64_t full_hash(const Tensor& tensor);

/// Whether `test` holds for the `count` elements of some piece. It is called from several threads.
bool any_piece(const Tensor& tensor, const std::function<bool(const std::byte* elements, int64_t count)>& test);

using ElementMap = std::function<void(const std::byte* source, std::byte* target, int64_t count)>;

/// A recipe with an element of `type` for each of the source's. `map` gets a stretch of them at a time.
Tensor map_pieces(const Tensor& source, ElementType type, ElementMap map);

}  // namespace onnxmill
